//! Random passwords and signing keys.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use rand::distr::{Alphanumeric, SampleString};

/// 43 letters and digits: 256 bits, and safe in a URL or a configuration file.
pub fn random_secret() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 43)
}

/// The secret kept in `file`, which is made on first use and readable by its owner only.
pub fn stored_secret(file: &Path) -> anyhow::Result<String> {
    if !file.exists() {
        create(file).with_context(|| format!("cannot write {}", file.display()))?;
    }
    let secret = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(secret.trim().to_owned())
}

fn create(file: &Path) -> anyhow::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().context("it is in no directory")?)?;
    writeln!(draft, "{}", random_secret())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(())
}
