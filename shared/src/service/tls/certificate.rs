//! The certificate and its key, read from files and read again when they are renewed.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use anyhow::{Context, anyhow, bail, ensure};
use chrono::{DateTime, Utc};
use parking_lot::RwLock;
use rustls::{
    crypto::aws_lc_rs::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use x509_cert::{Version, der::Decode};
use zeroize::Zeroizing;

use crate::service::admin;

/// Reading the files, not their times, also follows a swapped symbolic link, as Kubernetes and certbot make.
const CHECK_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Certificate {
    chain_file: PathBuf,
    key_file: PathBuf,
    served: RwLock<Arc<CertifiedKey>>,
}

struct Pair {
    certified: CertifiedKey,
    /// The certificate is alone in its file, and is not self-signed.
    lacks_issuers: bool,
    not_before: DateTime<Utc>,
    not_after: DateTime<Utc>,
}

impl Certificate {
    pub fn watch(chain_file: &Path, key_file: &Path) -> anyhow::Result<Arc<Self>> {
        admin::install_metrics();
        let pair = Pair::read(chain_file, key_file)?;
        // A server that refused to start could not be mended by renewing in place.
        if let Err(error) = pair.check_dates(SystemTime::now().into()) {
            tracing::warn!(%error, "clients will refuse the TLS certificate");
        }
        if pair.lacks_issuers {
            tracing::warn!(
                "the TLS certificate comes without its issuers, so only clients that have those will take it"
            );
        }
        report_failing(false);
        let certificate =
            Arc::new(Self { chain_file: chain_file.into(), key_file: key_file.into(), served: pair.serve().into() });
        let watched = Arc::downgrade(&certificate);
        std::thread::Builder::new().name("certificate".into()).spawn(move || keep_current(&watched))?;
        Ok(certificate)
    }

    fn reload(&self) -> anyhow::Result<()> {
        let pair = Pair::read(&self.chain_file, &self.key_file)?;
        if pair.certified.cert != self.served.read().cert {
            pair.check_dates(SystemTime::now().into())?;
            let had_issuers = self.served.read().cert.len() > 1;
            ensure!(!(pair.lacks_issuers && had_issuers), "its issuers are missing: give the full chain, as before");
            tracing::info!(expires_at = %pair.not_after, "the TLS certificate has been renewed");
            *self.served.write() = pair.serve();
        }
        Ok(())
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.served.read().clone())
    }
}

fn keep_current(certificate: &Weak<Certificate>) {
    let mut last_failure = None;
    loop {
        std::thread::sleep(CHECK_EVERY);
        let Some(certificate) = certificate.upgrade() else { return };
        let failure = certificate.reload().err().map(|error| format!("{error:#}"));
        if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
            tracing::error!(error, "cannot renew the TLS certificate, so the old one stays");
        }
        report_failing(failure.is_some());
        last_failure = failure;
    }
}

fn report_failing(failing: bool) {
    metrics::gauge!("outcry_tls_reload_failing").set(u8::from(failing));
}

impl Pair {
    fn read(chain_file: &Path, key_file: &Path) -> anyhow::Result<Self> {
        let (chain, (chain_name, key_name)) =
            (read_certificates(chain_file)?, (chain_file.display(), key_file.display()));
        let leaf = x509_cert::Certificate::from_der(&chain[0]).map(|leaf| leaf.tbs_certificate);
        let leaf = leaf.with_context(|| format!("the first certificate in {chain_name} is damaged"))?;
        ensure!(leaf.version == Version::V3, "{chain_name} is not X.509 version 3: give it a subjectAltName");

        let key = any_supported_type(&Zeroizing::new(read_key(key_file)?));
        let key = key.map_err(|_| anyhow!("{key_name} is not an ECDSA key, or an RSA key of 2048 to 8192 bits"))?;
        let matches = |certificate: &CertificateDer<'static>| {
            CertifiedKey::new(vec![certificate.clone()], key.clone()).keys_match()
        };
        match matches(&chain[0]) {
            Err(_) if chain.iter().any(|certificate| matches(certificate).is_ok()) => {
                bail!("put the site's own certificate first in {chain_name}, and its issuers after it")
            }
            Err(rustls::Error::InconsistentKeys(_)) => {
                bail!("the key in {key_name} does not match the certificate in {chain_name}")
            }
            other => other.with_context(|| format!("cannot use the first certificate in {chain_name}"))?,
        }
        let lacks_issuers = chain.len() == 1 && leaf.issuer != leaf.subject;
        let [not_before, not_after] =
            [leaf.validity.not_before, leaf.validity.not_after].map(|time| time.to_system_time().into());
        Ok(Self { certified: CertifiedKey::new(chain, key), lacks_issuers, not_before, not_after })
    }

    fn check_dates(&self, now: DateTime<Utc>) -> anyhow::Result<()> {
        ensure!(self.not_before <= now, "it is not valid until {}", self.not_before);
        ensure!(now <= self.not_after, "it expired at {}", self.not_after);
        Ok(())
    }

    fn serve(self) -> Arc<CertifiedKey> {
        metrics::gauge!("outcry_tls_certificate_expiry_timestamp_seconds").set(self.not_after.timestamp() as f64);
        Arc::new(self.certified)
    }
}

/// Every certificate in a PEM file. It is an error if there is none.
pub fn read_certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let (text, name) = (read_pem(file)?, file.display());
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let certificates = certificates.map_err(|_| anyhow!("{name} is not whole PEM: it is cut short or damaged"))?;
    let instead = if text.contains("PRIVATE KEY") { "only a key: are the files swapped?" } else { "BEGIN CERTIFICATE" };
    ensure!(!certificates.is_empty(), "{name} holds no PEM certificate ({instead})");
    Ok(certificates)
}

fn read_key(file: &Path) -> anyhow::Result<PrivateKeyDer<'static>> {
    let (text, name) = (read_pem(file)?, file.display());
    let is_encrypted = ["BEGIN ENCRYPTED PRIVATE KEY", "Proc-Type: 4,ENCRYPTED"].iter().any(|it| text.contains(it));
    ensure!(!is_encrypted, "{name} needs a passphrase: save it without one, with `openssl pkey`");
    // The parser's own error may quote a line of the key.
    PrivateKeyDer::from_pem_slice(text.as_bytes())
        .map_err(|_| anyhow!("{name} holds no whole PEM private key (BEGIN PRIVATE KEY)"))
}

fn read_pem(file: &Path) -> anyhow::Result<Zeroizing<String>> {
    let bytes = Zeroizing::new(std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
    let text =
        str::from_utf8(&bytes).map_err(|_| anyhow!("{} is not PEM: save it as PEM, in UTF-8", file.display()))?;
    // The parser would pass over a section that is indented or follows a byte order mark, and take the next one.
    let mut clean = Zeroizing::new(String::with_capacity(text.len() + 1));
    text.lines().for_each(|line| clean.extend([line.trim_start_matches('\u{feff}').trim(), "\n"]));
    Ok(clean)
}
