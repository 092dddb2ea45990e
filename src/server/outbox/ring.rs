//! Writes to many sockets with one system call, by io_uring.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd};

use io_uring::{IoUring, opcode, types};
use rustix::net::SendFlags;

/// A send that would wait fails instead, so each is over when the system call returns.
pub const FLAGS: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

/// Between calls its queues are empty, so the kernel refers to no socket or buffer of ours.
pub struct Ring(IoUring);

impl Ring {
    /// Fails in most containers, which forbid io_uring.
    pub fn open(sends_max: usize) -> io::Result<Self> {
        IoUring::new(sends_max as u32).map(Self)
    }

    /// A ring to which the kernel refuses every submission.
    #[cfg(test)]
    pub fn open_disabled(sends_max: usize) -> io::Result<Self> {
        IoUring::builder().setup_r_disabled().build(sends_max as u32).map(Self)
    }

    /// Notes in `sent` how many bytes each socket took. An error leaves `None` for those not tried,
    /// and closes the ring, in which they are still queued.
    pub fn send<'a>(
        mut self,
        sends: impl Iterator<Item = (BorrowedFd<'a>, &'a [u8])>,
        sent: &mut [Option<usize>],
    ) -> io::Result<Self> {
        let mut queue = self.0.submission();
        for (index, (socket, bytes)) in sends.enumerate() {
            let send = opcode::Send::new(
                types::Fd(socket.as_raw_fd()),
                bytes.as_ptr(),
                bytes.len() as u32,
            );
            let send = send.flags(FLAGS.bits() as i32).build().user_data(index as u64);
            // SAFETY: both are borrowed for this call, which ends with the send done or the ring closed.
            unsafe { queue.push(&send) }.map_err(io::Error::other)?;
        }
        let mut unfinished = queue.len();
        drop(queue);
        while unfinished > 0 {
            let waited = self.0.submit_and_wait(unfinished);
            for done in self.0.completion() {
                sent[done.user_data() as usize] = Some(done.result().max(0) as usize);
                unfinished -= 1;
            }
            match waited {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(self)
    }
}
