//! Who runs Postgres, which refuses root, and how that user reaches its files.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;

/// Moves the directory from standard input to descriptor 9, which every Postgres process then inherits.
const KEEP_DIRECTORY_OPEN: &str = r#"exec "$@" 9<&0 </dev/null"#;
const OPEN_DIRECTORY: &str = "/proc/self/fd/9";

#[derive(Debug)]
pub(super) struct Account {
    home: PathBuf,
    /// The user and group that stand in for root.
    stand_in: Option<(u32, u32)>,
}

impl Account {
    /// Gives `home` to the user who will run Postgres.
    pub fn with_home(home: &Path) -> anyhow::Result<Self> {
        let stand_in = rustix::process::geteuid().is_root().then(unprivileged_ids).transpose()?;
        let account = Self { home: home.to_owned(), stand_in };
        account.give(home)?;
        Ok(account)
    }

    pub fn give(&self, path: &Path) -> anyhow::Result<()> {
        let Some((user, group)) = self.stand_in else { return Ok(()) };
        std::os::unix::fs::lchown(path, Some(user), Some(group))
            .with_context(|| format!("Postgres refuses to run as root, and {} cannot change owner", path.display()))
    }

    /// A file of the home directory, as a program started by [`Self::command`] must name it.
    ///
    /// The stand-in may not enter the directories above its home, such as `/root`. On Linux it goes through a
    /// descriptor that root opened, so no permission has to be loosened.
    pub fn path(&self, name: &str) -> PathBuf {
        let by_descriptor = self.stand_in.is_some() && cfg!(target_os = "linux");
        if by_descriptor { Path::new(OPEN_DIRECTORY) } else { &self.home }.join(name)
    }

    pub fn command(&self, program: &Path) -> anyhow::Result<Command> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", KEEP_DIRECTORY_OPEN, "sh"]).arg(program).stdin(File::open(&self.home)?);
        // Readiness is read from the log, so its language is fixed.
        command.current_dir("/").env("LC_ALL", "C");
        if let Some((user, group)) = self.stand_in {
            command.uid(user).gid(group);
        }
        Ok(command)
    }
}

fn unprivileged_ids() -> anyhow::Result<(u32, u32)> {
    let id = |flag, name| {
        let output = Command::new("id").args([flag, name]).stderr(Stdio::null()).output().ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse().ok()
    };
    ["postgres", "nobody"]
        .into_iter()
        .find_map(|name| id("-u", name).zip(id("-g", name)))
        .context("Postgres refuses to run as root, and there is no user named postgres or nobody to run it")
}
