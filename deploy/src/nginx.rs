//! nginx, on the shipped configuration. Only the addresses and the certificate are local.

use std::{
    fs::{self, Permissions},
    net::SocketAddr,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use outcry_local::{Certificate, find_program};

use crate::topology::{Upstream, readdress};

const FILES: [(&str, &str); 4] = [
    ("nginx.conf", include_str!("../nginx/nginx.conf")),
    ("site/gateways.conf", include_str!("../nginx/site/gateways.conf")),
    ("site/bid-apis.conf", include_str!("../nginx/site/bid-apis.conf")),
    ("site/listen.conf", include_str!("../nginx/site/listen.conf")),
];

/// A site's own pages, on one origin with Outcry. Only nginx can share an origin out by path.
#[derive(Clone, Copy)]
pub struct Pages {
    /// Where nginx serves them, and the fleet, in plain HTTP.
    pub address: SocketAddr,
    /// It gets the paths that are not Outcry's.
    pub server: SocketAddr,
}

pub(crate) fn configure(
    home: &Path,
    [public, private]: [SocketAddr; 2],
    upstreams: &[Upstream],
    certificate: &Certificate,
    pages: Option<Pages>,
) -> anyhow::Result<Command> {
    // Under root, the workers run as another user and must reach their own directories in here.
    fs::set_permissions(home, Permissions::from_mode(0o711))?;
    fs::create_dir(home.join("site"))?;
    symlink(certificate.folder(), home.join("tls"))?;
    let mut addresses: Vec<_> = upstreams.iter().map(|it| (it.node.shipped_addresses().0, it.address)).collect();
    addresses.extend([("0.0.0.0:8443".to_owned(), public), ("proxy:8000".to_owned(), private)]);
    for (name, shipped) in FILES {
        let mut text = readdress(shipped, &addresses);
        if let ("site/listen.conf", Some(Pages { server, .. })) = (name, pages) {
            text += &format!("location / {{ proxy_pass http://{server}; }}\n");
        }
        fs::write(home.join(name), text)?;
    }

    let mut nginx = Command::new(find_program("nginx")?);
    nginx.arg("-p").arg(home).args(["-e", "stderr", "-c", "nginx.conf"]);
    Ok(nginx)
}
