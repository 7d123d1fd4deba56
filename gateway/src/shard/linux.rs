//! Every call that only Linux has.

use std::{io, net::TcpStream, os::fd::AsRawFd, time::Duration};

use io_uring::{IoUring, Probe, opcode, types::Fd};

use super::writing::WRITES_PER_SLICE;

/// Keeps the kernel from hoarding old prices for a slow reader, and has it drop a peer that has vanished.
pub fn tune(stream: &TcpStream, stall: Duration) {
    const MAX_UNSENT_BYTES: u32 = 4096;
    let socket = socket2::SockRef::from(stream);
    // These fail only on a socket that is already dead, which its first write finds out.
    _ = socket.set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
    _ = socket.set_tcp_user_timeout(Some(stall));
}

/// Makes a slice's writes in one system call.
pub struct Ring(IoUring);

impl Ring {
    /// `None` where the kernel lacks io_uring or a container forbids it.
    pub fn new() -> Option<Self> {
        let (ring, mut probe) = (IoUring::new(WRITES_PER_SLICE as u32).ok()?, Probe::new());
        ring.submitter().register_probe(&mut probe).ok()?;
        probe.is_supported(opcode::Send::CODE).then_some(Self(ring))
    }

    /// Tries each write once and notes how many bytes it took. After an error, the ring must be dropped.
    pub fn send<'a>(
        &mut self,
        writes: impl Iterator<Item = (&'a TcpStream, &'a [u8])>,
        sent: &mut [usize],
    ) -> io::Result<()> {
        let mut waiting = 0;
        for (stream, bytes) in writes {
            let send = opcode::Send::new(Fd(stream.as_raw_fd()), bytes.as_ptr(), bytes.len() as u32);
            let entry = send.flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL).build().user_data(waiting as u64);
            // SAFETY: the socket and the bytes outlive this call, and the call outlasts every entry that it submits:
            // with MSG_DONTWAIT a send is over when its submission is. An entry left by an error is never submitted.
            #[expect(unsafe_code)]
            unsafe { self.0.submission().push(&entry) }.map_err(io::Error::other)?;
            waiting += 1;
        }
        while waiting > 0 {
            let submitted = self.0.submit_and_wait(waiting);
            for done in self.0.completion() {
                sent[done.user_data() as usize] = done.result().try_into().unwrap_or(0);
                waiting -= 1;
            }
            if let Err(error) = submitted
                && error.kind() != io::ErrorKind::Interrupted
            {
                return Err(error);
            }
        }
        Ok(())
    }
}
