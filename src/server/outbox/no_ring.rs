//! Only Linux can write to several sockets at once.

use std::io;

use rustix::net::SendFlags;

use super::Letter;

pub const FLAGS: SendFlags = SendFlags::DONTWAIT;

pub enum Ring {}

impl Ring {
    pub fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn send(&mut self, _: &[Letter], _: &[u8]) -> io::Result<()> {
        match *self {}
    }
}
