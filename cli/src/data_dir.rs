//! Where `outcry dev` keeps its database and its signing key.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

const SECRET_FILE: &str = "jwt-secret";

#[derive(Clone, clap::Args)]
pub struct DataDir {
    /// Where `outcry dev` keeps its database and signing key [default: ~/.local/share/outcry/dev]
    #[arg(long, value_name = "DIRECTORY")]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(std::env::home_dir()?.join(".local/share/outcry/dev"));
        self.data_dir.clone().or_else(default).context("there is no home directory: give --data-dir")
    }

    /// Creates the directory, and keeps any other `outcry dev` out of it until the file is closed.
    pub fn lock(&self) -> anyhow::Result<File> {
        let path = self.path()?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        let lock = created.and_then(|()| File::create(path.join("outcry.lock")));
        let lock = lock.with_context(|| format!("cannot write in {}", path.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => {
                bail!("another `outcry dev` is using {}: stop it, or give another --data-dir", path.display())
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// The key, which is made on first use.
    pub fn secret(&self) -> anyhow::Result<String> {
        outcry_local::stored_secret(&self.path()?.join(SECRET_FILE))
    }

    pub fn existing_secret(&self) -> anyhow::Result<String> {
        let path = self.path()?;
        let advice = "set OUTCRY_JWT_SECRET, or give the --data-dir of an `outcry dev`";
        ensure!(path.join(SECRET_FILE).exists(), "there is no signing key in {}: {advice}", path.display());
        self.secret()
    }
}
