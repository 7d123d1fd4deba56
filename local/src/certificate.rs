//! A self-signed certificate for servers on loopback.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rcgen::{CertificateParams, KeyPair};
use tempfile::TempDir;

const LIFETIME: Duration = Duration::from_secs(90 * 86_400);

/// For `localhost` and `127.0.0.1`. Clients trust it by its own file. The files go when it is dropped.
pub struct Certificate {
    folder: TempDir,
    key: KeyPair,
    expires_at: SystemTime,
}

impl Certificate {
    pub fn new() -> anyhow::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("outcry-certificate-").permissions(private).tempdir()?;
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut certificate = Self { folder, key, expires_at: SystemTime::now() };
        fs::write(certificate.key_file(), certificate.key.serialize_pem())?;
        certificate.renew()?;
        Ok(certificate)
    }

    /// Writes a certificate that expires later. It has the same key, so clients that trusted the old one trust it.
    pub fn renew(&mut self) -> anyhow::Result<()> {
        self.expires_at += LIFETIME;
        let mut fields = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        fields.not_after = self.expires_at.into();
        let next = self.folder().join("next.pem");
        fs::write(&next, fields.self_signed(&self.key)?.pem())?;
        Ok(fs::rename(next, self.chain_file())?)
    }

    /// The line of `/metrics` that shows that a server has taken it up.
    pub fn expiry_metric(&self) -> String {
        let seconds = self.expires_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        format!("outcry_tls_certificate_expiry_timestamp_seconds {seconds}")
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
