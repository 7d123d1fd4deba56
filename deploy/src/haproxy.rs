//! HAProxy, on the shipped configuration. Only the addresses and the host name are local.

use std::{fs, net::SocketAddr, path::Path, process::Command};

use outcry_local::find_program;

use crate::{
    GATEWAY_HOST,
    topology::{Upstream, readdress},
};

/// Only Linux has it without being asked.
pub(crate) const SECOND_SOURCE: &str = "127.0.0.2";

pub(crate) fn configure(home: &Path, listen: SocketAddr, upstreams: &[Upstream]) -> anyhow::Result<Command> {
    let addresses = upstreams.iter().map(|Upstream { node, address, admin_address }| {
        let shipped = format!("{} port {}", node.shipped_addresses().0, node.shipped_ports().1);
        [
            (shipped, format!("{address} port {}", admin_address.port())),
            (node.shipped_addresses().0, address.to_string()),
        ]
    });
    let text = readdress(include_str!("../haproxy/haproxy.cfg"), &addresses.flatten().collect::<Vec<_>>());
    fs::write(home.join("haproxy.cfg"), text)?;

    let mut haproxy = Command::new(find_program("haproxy")?);
    haproxy.args(["-db", "-f"]).arg(home.join("haproxy.cfg"));
    haproxy.env("LISTEN", listen.to_string()).env("GATEWAY_HOST", GATEWAY_HOST);
    haproxy.envs(cfg!(target_os = "linux").then_some(("SECOND_SOURCE", SECOND_SOURCE)));
    Ok(haproxy)
}
