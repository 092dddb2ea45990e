//! Only Linux can write to several sockets at once.

use std::io;

use rustix::fd::BorrowedFd;
use rustix::net::SendFlags;

#[cfg(unix)]
pub const FLAGS: SendFlags = SendFlags::DONTWAIT;
/// Windows has no such flag, but the socket itself does not block.
#[cfg(windows)]
pub const FLAGS: SendFlags = SendFlags::empty();

pub enum Ring {}

impl Ring {
    pub fn open(_: usize) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn send<'a>(
        self,
        _: impl Iterator<Item = (BorrowedFd<'a>, &'a [u8])>,
        _: &mut [Option<usize>],
    ) -> io::Result<Self> {
        match self {}
    }
}
