//! Keeps work on chosen cores. Threads and processes inherit the choice from the thread that starts them.

/// Moves this thread to `cores`. None means any that the process was given.
#[cfg(target_os = "linux")]
pub fn pin(cores: &[usize]) -> anyhow::Result<()> {
    use std::sync::LazyLock;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    static GIVEN: LazyLock<rustix::io::Result<CpuSet>> = LazyLock::new(|| sched_getaffinity(None));
    let given = (*GIVEN)?;
    let mut chosen = if cores.is_empty() { given } else { CpuSet::new() };
    for &core in cores {
        anyhow::ensure!(core < CpuSet::MAX_CPU && given.is_set(core), "this process may not use core {core}");
        chosen.set(core);
    }
    Ok(sched_setaffinity(None, &chosen)?)
}

#[cfg(not(target_os = "linux"))]
pub fn pin(cores: &[usize]) -> anyhow::Result<()> {
    anyhow::ensure!(cores.is_empty(), "choosing cores works only on Linux");
    Ok(())
}
