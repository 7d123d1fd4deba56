//! Where package managers put server binaries, which is often not on `PATH`.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;

const INSTALL_HINT: &str = "Install it with your package manager, or run scripts/dev in Outcry's source tree";

/// The path of an installed program, such as `redis-server` or `nginx`.
pub fn find_program(name: &str) -> anyhow::Result<PathBuf> {
    general_directories()
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
        .with_context(|| format!("cannot find {name}. {INSTALL_HINT}"))
}

/// The directory that holds `postgres` and `initdb`, of the given major version if several are installed.
pub(crate) fn find_postgres(major: Option<u32>) -> anyhow::Result<PathBuf> {
    let mut versioned = versioned_postgres_directories();
    versioned.sort_by_key(|(version, _)| Reverse(*version));
    let (wanted, others): (Vec<_>, Vec<_>) = versioned.into_iter().partition(|(version, _)| Some(*version) == major);
    let paths = |list: Vec<(u32, PathBuf)>| list.into_iter().map(|(_, path)| path);
    paths(wanted)
        .chain(general_directories())
        .chain(paths(others))
        .find(|directory| directory.join("postgres").is_file() && directory.join("initdb").is_file())
        .with_context(|| format!("cannot find the Postgres server (postgres and initdb). {INSTALL_HINT}"))
}

/// The scripts' own directory comes first: it holds a program only if the system's was missing or too old.
fn general_directories() -> impl Iterator<Item = PathBuf> {
    let scripts_own = env::home_dir().map(|home| home.join(".local/share/outcry/tools/bin"));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let usual = ["/usr/sbin", "/opt/homebrew/bin", "/usr/local/bin"].map(PathBuf::from);
    scripts_own.into_iter().chain(path).chain(usual).filter(|directory| directory.is_absolute())
}

fn versioned_postgres_directories() -> Vec<(u32, PathBuf)> {
    let layouts =
        [("/usr/lib/postgresql", ""), ("/opt/homebrew/opt", "postgresql@"), ("/usr/local/opt", "postgresql@")];
    let mut found = Vec::new();
    for (parent, prefix) in layouts {
        for entry in Path::new(parent).read_dir().into_iter().flatten().flatten() {
            let version = entry.file_name().to_str().and_then(|name| name.strip_prefix(prefix)?.parse().ok());
            found.extend(version.map(|version| (version, entry.path().join("bin"))));
        }
    }
    found
}
