//! A child process that cannot outlive its owner.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process};

const START_DEADLINE: Duration = Duration::from_secs(120);
const STOP_DEADLINE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const LOG_LINES_SHOWN: usize = 12;

/// Each line on standard input names the current child, or none. The input ends when the owner does, even by
/// `kill -9`. The wait is bounded because a child that nobody reaps answers `kill -0` for ever.
const WATCHDOG: &str = r#"
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then
    kill "-$1" "$pid"; kill -CONT "$pid"
    tries=0
    while [ $((tries += 1)) -le 50 ] && kill -0 "$pid"; do sleep 0.1; done
fi
[ -z "$2" ] || rm -rf "$2"
"#;

/// A place for one child at a time, which is stopped on drop and when this process dies.
///
/// The child has its own process group, so Ctrl-C reaches only the owner, which stops things in order.
#[derive(Debug)]
pub struct Process {
    child: Option<Child>,
    watchdog: Child,
    stop_signal: Signal,
    log: PathBuf,
}

impl Process {
    /// The child's output goes to `log`. `scratch` is a directory to delete once the last child has gone.
    pub fn new(log: PathBuf, stop_signal: Signal, scratch: Option<&Path>) -> anyhow::Result<Self> {
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "outcry-watchdog", &stop_signal.as_raw().to_string()])
            .args(scratch)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Self { child: None, watchdog, stop_signal, log })
    }

    /// Starts `command` with an empty log, stopping the previous child first.
    pub fn spawn(&mut self, command: &mut Command) -> anyhow::Result<()> {
        self.stop();
        // Root may be writing in another user's directory, so it never opens what is already there.
        let _ = std::fs::remove_file(&self.log);
        let log = File::create_new(&self.log).with_context(|| format!("cannot write {}", self.log.display()))?;
        let child = command.stdout(log.try_clone()?).stderr(log).process_group(0).spawn();
        self.set_child(Some(child.with_context(|| format!("cannot start {}", command.get_program().display()))?));
        Ok(())
    }

    /// Waits until `ready` holds. If the child exits first, the error quotes the end of its log.
    pub async fn wait_until<F: Future<Output = bool>>(&mut self, mut ready: impl FnMut() -> F) -> anyhow::Result<()> {
        let started = Instant::now();
        loop {
            let running = self.is_running();
            if ready().await {
                return Ok(());
            } else if !running {
                bail!("it exited, saying:\n{}", self.log_tail());
            } else if started.elapsed() > START_DEADLINE {
                bail!("it was not ready after {START_DEADLINE:?}, saying:\n{}", self.log_tail());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Waits until the child has written one of `phrases`.
    pub async fn wait_for_log(&mut self, phrases: &[&str]) -> anyhow::Result<()> {
        let file = self.log.clone();
        self.wait_until(|| std::future::ready(phrases.iter().any(|phrase| read_log(&file).contains(phrase)))).await
    }

    /// `None` once the child has been stopped or killed.
    pub fn pid(&self) -> Option<u32> {
        self.child.as_ref().map(Child::id)
    }

    pub fn is_running(&mut self) -> bool {
        if self.child.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None))) {
            self.set_child(None);
        }
        self.child.is_some()
    }

    /// `Signal::STOP` freezes the child and `Signal::CONT` thaws it.
    pub fn signal(&self, signal: Signal) {
        if let Some(child) = &self.child {
            // It fails only if the child has already exited.
            let _ = kill_process(Pid::from_child(child), signal);
        }
    }

    /// Asks the child to exit and waits until it has.
    pub fn stop(&mut self) {
        self.end_with(self.stop_signal);
    }

    /// `kill -9`, and waits until the child has gone.
    pub fn kill(&mut self) {
        self.end_with(Signal::KILL);
    }

    pub fn log(&self) -> String {
        read_log(&self.log)
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
    }

    fn end_with(&mut self, signal: Signal) {
        self.signal(signal);
        self.signal(Signal::CONT);
        let asked = Instant::now();
        while self.is_running() {
            if asked.elapsed() > STOP_DEADLINE {
                self.signal(Signal::KILL);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn set_child(&mut self, child: Option<Child>) {
        self.child = child;
        let line = self.pid().map_or_else(|| "\n".to_owned(), |pid| format!("{pid}\n"));
        if let Some(input) = &mut self.watchdog.stdin {
            // Without a watchdog, dropping still stops the child.
            let _ = input.write_all(line.as_bytes());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
        // `wait` closes the watchdog's input first.
        let _ = self.watchdog.wait();
    }
}

fn read_log(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

/// A new private directory, for [`Process::new`] to delete in the end.
pub fn scratch_directory(purpose: &str) -> anyhow::Result<PathBuf> {
    let directory = tempfile::Builder::new()
        .prefix(&format!("outcry-{purpose}-"))
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot create a temporary directory")?;
    Ok(directory.keep())
}
