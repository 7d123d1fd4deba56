//! Starts work that gives way to everything else on its core.

const LOWEST: i32 = 19;

/// Threads that `start` spawns have the lowest priority. The caller keeps its own, which it could not raise again.
pub fn at_lowest<T: Send>(start: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let lowered = || {
        // On Linux this is the calling thread's alone.
        rustix::process::setpriority_process(None, LOWEST)?;
        let _entered = runtime.enter();
        start()
    };
    std::thread::scope(|scope| scope.spawn(lowered).join().expect("starting does not panic"))
}
