//! One system call for a whole wave, by io_uring.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind};

use io_uring::{IoUring, opcode, types};
use rustix::net::SendFlags;

use super::{Letter, WAVE_LETTERS_MAX};

/// A send that would wait fails instead, so each is over when the system call returns.
pub const FLAGS: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

pub struct Ring(IoUring);

impl Ring {
    /// Fails in most containers, which forbid io_uring.
    pub fn open() -> io::Result<Self> {
        IoUring::new(WAVE_LETTERS_MAX as u32).map(Self)
    }

    /// Signs the letters that it tried. After an error the ring must not be used again.
    pub fn send(&mut self, letters: &[Letter], bytes: &[u8]) -> io::Result<()> {
        let mut queue = self.0.submission();
        for (index, letter) in letters.iter().enumerate() {
            let text = &bytes[letter.bytes.clone()];
            let send =
                opcode::Send::new(types::Fd(letter.socket), text.as_ptr(), text.len() as u32)
                    .flags(FLAGS.bits() as i32);
            // SAFETY: the kernel reads `text` only during the wait below, and the socket stays open
            // until its letter is signed.
            unsafe { queue.push(&send.build().user_data(index as u64)) }
                .map_err(io::Error::other)?;
        }
        drop(queue);
        let mut unsigned = letters.len();
        while unsigned > 0 {
            let waited = self.0.submit_and_wait(unsigned);
            for done in self.0.completion() {
                letters[done.user_data() as usize].sign(done.result().max(0) as usize);
                unsigned -= 1;
            }
            match waited {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
