//! Runs `outcry` as a user would.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use outcry_local::Signal;
use outcry_local::testing::{eventually, free_port};
use rustix::process::{Pid, kill_process_group};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

/// `outcry` with the given arguments and none of the tester's own settings.
pub fn outcry(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_outcry"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("OUTCRY_")) {
        command.env_remove(name);
    }
    command.args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

/// A command in a process group of its own, as a shell would start it. It is killed when dropped.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: std::os::unix::process::CommandExt::process_group(command, 0).spawn().unwrap(), stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Signals the whole group, as a terminal does.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// The pids of its children and theirs.
    pub fn descendants(&self) -> Vec<u32> {
        let (mut family, all) = (vec![self.child.id()], living_processes());
        for _ in 0..3 {
            family.extend(
                all.iter().filter(|(_, parent)| family.contains(parent)).map(|(pid, _)| *pid).collect::<Vec<_>>(),
            );
        }
        family.retain(|pid| *pid != self.child.id());
        family
    }

    pub async fn finished(mut self) -> Finished {
        // A load test has several stages, each of which may be slow on a busy machine.
        for _ in 0..3000 {
            if let Some(status) = self.status() {
                return Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() };
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        panic!("still running after five minutes:\n{}", self.stderr());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub async fn finish(command: &mut Command) -> Finished {
    Running::start(command).finished().await
}

fn read(file: &NamedTempFile) -> String {
    let mut text = String::new();
    file.reopen().unwrap().read_to_string(&mut text).unwrap();
    text
}

/// Each pid with its parent's. Zombies have ended, whether or not anyone reaps them.
fn living_processes() -> Vec<(u32, u32)> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output().unwrap().stdout;
    let process = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => Some((pid.parse().ok()?, parent.parse().ok()?)),
        _ => None,
    };
    String::from_utf8(listing).unwrap().lines().filter_map(process).collect()
}

pub async fn all_end(pids: &[u32]) {
    assert!(pids.len() > 4, "too few processes for a Postgres and a Redis: {pids:?}");
    eventually("every process ends", async || !living_processes().iter().any(|(pid, _)| pids.contains(pid))).await;
}

/// A running `outcry dev`.
pub struct Dev {
    pub process: Running,
    pub port: u16,
    pub client: reqwest::Client,
}

impl Dev {
    pub async fn start(data_dir: &Path, flags: &str) -> Self {
        let port = free_port();
        let mut process = Running::start(outcry(&format!("dev --port {port} {flags} --data-dir")).arg(data_dir));
        eventually("the banner", async || process.stdout().contains("Ctrl-C") || process.status().is_some()).await;
        assert!(process.status().is_none(), "{}", process.stderr());
        Self { process, port, client: reqwest::Client::builder().no_proxy().build().unwrap() }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.client.get(self.url(path)).send().await.unwrap().json().await.unwrap()
    }

    pub async fn post(&self, path: &str, token: &str, body: Value) -> Value {
        let request = self.client.post(self.url(path)).bearer_auth(token).json(&body);
        let response = request.header("idempotency-key", rand::random::<u64>()).send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
        response.json().await.unwrap()
    }

    pub async fn token(&self, subject: &str) -> String {
        self.post("/demo/tokens", "", json!({ "subject": subject })).await["token"].as_str().unwrap().to_owned()
    }
}
