//! A self-signed certificate for servers on loopback.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

/// For `localhost` and `127.0.0.1`. Clients trust it by its own file. The files go when it is dropped.
pub struct Certificate {
    folder: TempDir,
}

impl Certificate {
    pub fn new() -> anyhow::Result<Self> {
        let certificate = Self { folder: tempfile::Builder::new().prefix("outcry-certificate-").tempdir()? };
        fs::set_permissions(&certificate.folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        certificate.renew()?;
        Ok(certificate)
    }

    /// Replaces both files, with a new key.
    pub fn renew(&self) -> anyhow::Result<()> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let names = rcgen::CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        fs::write(self.chain_file(), names.self_signed(&key)?.pem())?;
        Ok(fs::write(self.key_file(), key.serialize_pem())?)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn chain_file(&self) -> PathBuf {
        self.folder().join("certificate.pem")
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder().join("key.pem")
    }

    /// The flags that make a server use it.
    pub fn flags(&self) -> [String; 2] {
        [("certificate", self.chain_file()), ("key", self.key_file())]
            .map(|(flag, file)| format!("--tls-{flag}={}", file.display()))
    }
}
