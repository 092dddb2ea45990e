//! Keeping a port while nothing listens on it.

use std::io;
use std::net::SocketAddr;

use socket2::{SockRef, Socket};

use crate::os::tcp::{local_address, tcp_socket};

/// Keeps a port from other programs while connections to it are refused, as a socket that is only
/// bound.
pub struct Placeholder {
    address: SocketAddr,
    socket: Option<Socket>,
}

impl Placeholder {
    /// Windows shares a listener's port only if any program may take it, so this waits its turn.
    pub fn beside(listener: SockRef<'_>) -> io::Result<Self> {
        Ok(Self { address: local_address(&listener), socket: None })
    }

    /// Call it as soon as the listener is closed. If the port has gone, `listen` will say so.
    pub fn take_over(&mut self) {
        self.socket = self.bind().ok();
    }

    /// A listener on the same port.
    pub fn listen(&mut self, backlog: i32) -> io::Result<Socket> {
        let socket = self.socket.take().map_or_else(|| self.bind(), Ok)?;
        socket.listen(backlog)?;
        Ok(socket)
    }

    fn bind(&self) -> io::Result<Socket> {
        let socket = tcp_socket(self.address)?;
        socket.bind(&self.address.into())?;
        Ok(socket)
    }
}
