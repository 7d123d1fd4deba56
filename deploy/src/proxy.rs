//! nginx, on the shipped configuration. Only the addresses and the certificate are local.

use std::{
    fs::{self, Permissions},
    net::SocketAddr,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Context;
use outcry_local::{Port, Process, Signal, find_program, scratch_directory, wait_until_served};
use outcry_shared::service::open_files;

use crate::topology::readdress;

const FILES: [(&str, &str); 4] = [
    ("nginx.conf", include_str!("../nginx/nginx.conf")),
    ("site/gateways.conf", include_str!("../nginx/site/gateways.conf")),
    ("site/bid-apis.conf", include_str!("../nginx/site/bid-apis.conf")),
    ("site/listen.conf", include_str!("../nginx/site/listen.conf")),
];

pub struct Proxy {
    pub process: Process,
    /// Plain HTTP.
    pub address: SocketAddr,
    tls_port: Port,
    home: PathBuf,
}

impl Proxy {
    /// `upstreams` pairs each shipped address with its local one. Paths that are not Outcry's go to `pages`.
    pub(crate) async fn start(
        address: SocketAddr,
        mut upstreams: Vec<(String, SocketAddr)>,
        pages: Option<SocketAddr>,
    ) -> anyhow::Result<Self> {
        let home = scratch_directory("nginx")?;
        let process = Process::new(home.join("log"), Signal::TERM, Some(&home))?;
        let mut proxy = Self { process, address, tls_port: Port::reserve()?, home };
        upstreams.extend([("proxy:8000".to_owned(), address), ("0.0.0.0:8443".to_owned(), proxy.tls_address())]);
        write_configuration(&proxy.home, &upstreams, pages).context("cannot write nginx's configuration")?;
        proxy.restart().await?;
        Ok(proxy)
    }

    /// Starts nginx again on the same ports, stopping it first if it is running.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        // Workers keep the inherited limit where the configured one is over the hard limit.
        open_files::raise_limit();
        let mut nginx = Command::new(find_program("nginx")?);
        nginx.arg("-p").arg(&self.home).args(["-e", "stderr", "-c", "nginx.conf"]).stdin(Stdio::null());
        self.process.spawn(&mut nginx)?;
        let url = format!("http://{}/v1/time", self.address);
        wait_until_served(&mut self.process, &url).await.context("nginx did not start")
    }

    pub fn tls_address(&self) -> SocketAddr {
        self.tls_port.address()
    }

    /// The self-signed certificate of [`Self::tls_address`], as PEM.
    pub fn certificate(&self) -> PathBuf {
        self.home.join("tls/certificate.pem")
    }
}

fn write_configuration(
    home: &Path,
    addresses: &[(String, SocketAddr)],
    pages: Option<SocketAddr>,
) -> anyhow::Result<()> {
    // Under root, the workers run as another user and must reach their own directories in here.
    fs::set_permissions(home, Permissions::from_mode(0o711))?;
    for directory in ["site", "tls"] {
        fs::DirBuilder::new().mode(0o700).create(home.join(directory))?;
    }
    for (name, shipped) in FILES {
        let mut text = readdress(shipped, addresses);
        if let ("site/listen.conf", Some(pages)) = (name, pages) {
            text += &format!("location / {{ proxy_pass http://{pages}; }}\n");
        }
        fs::write(home.join(name), text)?;
    }
    // OpenSSL signs far faster with this than with the library's default, P-384.
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let names = rcgen::CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
    fs::write(home.join("tls/certificate.pem"), names.self_signed(&key)?.pem())?;
    Ok(fs::write(home.join("tls/key.pem"), key.serialize_pem())?)
}
