//! Other systems have neither the socket options nor the ring of `linux.rs`.

use std::{io, net::TcpStream, time::Duration};

pub fn tune(_: &TcpStream, _: Duration) {}

pub enum Ring {}

impl Ring {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn send<'a>(&mut self, _: impl Iterator<Item = (&'a TcpStream, &'a [u8])>, _: &mut [usize]) -> io::Result<()> {
        match *self {}
    }
}
