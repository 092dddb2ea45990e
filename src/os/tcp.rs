//! TCP sockets and their addresses.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use socket2::{Domain, Socket, Type};

/// One that may bind a port where closed connections linger, but not one that has a listener.
pub fn tcp_socket(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // That is the default on Windows, where the option would let two servers share a port.
    socket.set_reuse_address(cfg!(unix))?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    // Loopback has no congestion to model, and Reno does least for each packet. Its connections
    // inherit this. A sandbox may refuse, and the system's choice then stays.
    #[cfg(target_os = "linux")]
    if address.ip().is_loopback() {
        _ = socket.set_tcp_congestion(b"reno");
    }
    Ok(socket)
}

pub fn local_address(socket: &Socket) -> SocketAddr {
    socket
        .local_addr()
        .ok()
        .and_then(|address| address.as_socket())
        .expect("a bound TCP socket has an address")
}

/// Where this machine reaches a socket that is bound to `address`.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        SocketAddr::V4(any) if any.ip().is_unspecified() => {
            (Ipv4Addr::LOCALHOST, any.port()).into()
        }
        SocketAddr::V6(any) if any.ip().is_unspecified() => {
            (Ipv6Addr::LOCALHOST, any.port()).into()
        }
        address => address,
    }
}
