//! Keeping a port while nothing listens on it.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use socket2::{SockRef, Socket};

use crate::os::tcp::{local_address, reachable, tcp_socket};

/// Only a firewall makes a connection within this machine wait.
const SELF_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Keeps a port from other programs while connections to it are refused.
///
/// It does so as one end of an idle connection. A socket that is only bound would do on Linux, but
/// macOS ignores whoever dials such a port, and the client hangs.
pub struct Placeholder {
    address: SocketAddr,
    socket: Socket,
    _other_end: TcpStream,
}

impl Placeholder {
    /// The two share the port for a moment, so that it is never free.
    pub fn beside(listener: SockRef<'_>) -> io::Result<Self> {
        let address = local_address(&listener);
        let socket = tcp_socket(address)?;
        listener.set_reuse_port(true)?;
        socket.set_reuse_port(true)?;
        socket.bind(&address.into())?;
        socket.set_reuse_port(false)?;
        socket.set_reuse_address(false)?;
        // An orderly close would keep the port for a minute more.
        socket.set_linger(Some(Duration::ZERO))?;
        Ok(Self { address, _other_end: connect_to_self(&socket)?, socket })
    }

    /// It has had the port since [`Self::beside`].
    pub fn take_over(&mut self) {}

    /// A listener on the same port.
    pub fn listen(&mut self, backlog: i32) -> io::Result<Socket> {
        self.socket.set_reuse_address(true)?;
        let socket = tcp_socket(self.address)?;
        socket.bind(&self.address.into())?;
        socket.listen(backlog)?;
        Ok(socket)
    }
}

/// Connects a bound socket within this process, and gives the other end.
fn connect_to_self(socket: &Socket) -> io::Result<TcpStream> {
    let mut address = reachable(local_address(socket));
    address.set_port(0);
    let listener = TcpListener::bind(address)?;
    socket.connect_timeout(&listener.local_addr()?.into(), SELF_CONNECT_TIMEOUT)?;
    loop {
        let (other_end, from) = listener.accept()?;
        if from.port() == local_address(socket).port() {
            return Ok(other_end);
        }
    }
}

#[test]
fn a_kept_port_has_no_socket_that_is_only_bound_and_is_free_afterwards() {
    let listen = |address: SocketAddr| {
        let socket = tcp_socket(address).unwrap();
        socket.bind(&address.into()).and_then(|()| socket.listen(1)).unwrap();
        socket
    };
    for host in [[127, 0, 0, 1], [0; 4]] {
        let listener = listen((host, 0).into());
        let address = local_address(&listener);
        let placeholder = Placeholder::beside((&listener).into()).unwrap();
        drop(listener);
        assert!(placeholder.socket.peer_addr().is_ok());
        assert_eq!(local_address(&placeholder.socket).port(), address.port());
        drop(placeholder);
        listen(address);
    }
}
