//! Every call that only Linux has.

use std::{net::TcpStream, time::Duration};

/// Keeps the kernel from hoarding old prices for a slow reader, and has it drop a peer that has vanished.
#[cfg(target_os = "linux")]
pub fn tune(stream: &TcpStream, stall: Duration) {
    const MAX_UNSENT_BYTES: u32 = 4096;
    let socket = socket2::SockRef::from(stream);
    // These fail only on a socket that is already dead, which its first write finds out.
    _ = socket.set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
    _ = socket.set_tcp_user_timeout(Some(stall));
}

#[cfg(not(target_os = "linux"))]
pub fn tune(_: &TcpStream, _: Duration) {}
