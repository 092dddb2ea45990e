//! Binding ports, and keeping one while nothing listens on it.

use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use socket2::{Domain, SockAddr, SockRef, Socket, TcpKeepalive, Type};

use crate::config::Config;

/// A port that is free on the first address may be taken on the second; then another is tried.
const FREE_PORT_TRIES: usize = 20;
/// Only a firewall makes a connection within this machine wait.
const SELF_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Linux refuses more.
const KEEPALIVE_MAX: Duration = Duration::from_secs(32_767);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {place}: {source}")]
pub struct BindError {
    place: String,
    source: io::Error,
}

fn at(place: impl ToString) -> impl FnOnce(io::Error) -> BindError {
    move |source| BindError { place: place.to_string(), source }
}

/// Listens on one port of every configured address; 0 picks a free one. Gives at least one socket.
pub fn bind_tcp(config: &Config, port: u16) -> Result<Vec<Socket>, BindError> {
    let mut bound = bind_all(config, port);
    for _ in 1..FREE_PORT_TRIES {
        match &bound {
            Err(error) if port == 0 && error.source.kind() == ErrorKind::AddrInUse => {
                bound = bind_all(config, port)
            }
            _ => break,
        }
    }
    bound
}

fn bind_all(config: &Config, mut port: u16) -> Result<Vec<Socket>, BindError> {
    let mut sockets = Vec::new();
    for name in &config.bind {
        let (host, optional) =
            name.strip_prefix('-').map_or((name.as_str(), false), |host| (host, true));
        let address = resolve(host, port).map_err(at(host))?;
        match tcp_socket(address).and_then(|socket| listen(socket, &address.into(), config)) {
            Ok(socket) => {
                port = local_address(&socket).port();
                sockets.push(socket);
            }
            Err(error) if optional && is_missing(&error) => {}
            Err(error) => return Err(at(address)(error)),
        }
    }
    if sockets.is_empty() {
        return Err(at(format!("'{}'", config.bind.join(" ")))(ErrorKind::AddrNotAvailable.into()));
    }
    Ok(sockets)
}

fn resolve(host: &str, port: u16) -> io::Result<SocketAddr> {
    match host {
        "*" => Ok((Ipv4Addr::UNSPECIFIED, port).into()),
        "::*" => Ok((Ipv6Addr::UNSPECIFIED, port).into()),
        // As in Redis, a name means its IPv4 address where it has one.
        _ => (host, port)
            .to_socket_addrs()?
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or(ErrorKind::AddrNotAvailable.into()),
    }
}

fn is_missing(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT | Errno::PROTONOSUPPORT)
    )
}

fn tcp_socket(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    Ok(socket)
}

fn listen(socket: Socket, address: &SockAddr, config: &Config) -> io::Result<Socket> {
    socket.bind(address)?;
    socket.listen(config.tcp_backlog)?;
    Ok(socket)
}

/// Sets up an accepted TCP connection.
pub fn tune(connection: SockRef<'_>, config: &Config) -> io::Result<()> {
    if !config.keepalive.is_zero() {
        connection.set_tcp_keepalive(
            &TcpKeepalive::new().with_time(config.keepalive.min(KEEPALIVE_MAX)),
        )?;
    }
    connection.set_tcp_nodelay(true)
}

/// Asks the kernel, which knows before the runtime does, and even behind input that is unread.
pub fn has_hung_up(connection: &impl AsFd) -> bool {
    // Elsewhere, a poll for input gives `HUP` for the same thing.
    #[cfg(target_os = "linux")]
    let wanted = PollFlags::RDHUP;
    #[cfg(not(target_os = "linux"))]
    let wanted = PollFlags::IN;
    let mut polled = [PollFd::new(connection, wanted)];
    _ = retry_on_intr(|| poll(&mut polled, Some(&Timespec::default())));
    !polled[0].revents().difference(PollFlags::IN).is_empty()
}

pub fn local_address(socket: &Socket) -> SocketAddr {
    socket
        .local_addr()
        .ok()
        .and_then(|address| address.as_socket())
        .expect("a bound TCP socket has an address")
}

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

    /// A listener on the same port.
    pub fn listen(&self, config: &Config) -> io::Result<Socket> {
        self.socket.set_reuse_address(true)?;
        listen(tcp_socket(self.address)?, &self.address.into(), config)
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

/// Replaces a socket file that a dead server left, and nothing else.
pub fn bind_unix(config: &Config, path: &Path) -> Result<Socket, BindError> {
    let bind = || {
        let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
        if is_socket
            && UnixStream::connect(path)
                .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
        {
            std::fs::remove_file(path)?;
        }
        let socket =
            listen(Socket::new(Domain::UNIX, Type::STREAM, None)?, &SockAddr::unix(path)?, config)?;
        if config.unix_socket_mode != 0 {
            std::fs::set_permissions(path, Permissions::from_mode(config.unix_socket_mode))?;
        }
        Ok(socket)
    };
    bind().map_err(at(path.display()))
}

#[test]
fn a_connection_is_probed_as_configured() {
    for (seconds, expected) in [(0, None), (7, Some(7)), (1 << 30, Some(KEEPALIVE_MAX.as_secs()))] {
        let socket = tcp_socket((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        tune(
            (&socket).into(),
            &Config { keepalive: Duration::from_secs(seconds), ..Config::default() },
        )
        .unwrap();
        assert_eq!(
            socket.keepalive().unwrap().then(|| socket.tcp_keepalive_time().unwrap().as_secs()),
            expected
        );
    }
}

#[test]
fn a_kept_port_has_no_socket_that_is_only_bound_and_is_free_afterwards() {
    for host in ["127.0.0.1", "*"] {
        let config = Config { bind: vec![host.into()], ..Config::default() };
        let listener = bind_tcp(&config, 0).unwrap().remove(0);
        let port = local_address(&listener).port();
        let placeholder = Placeholder::beside((&listener).into()).unwrap();
        drop(listener);
        assert!(placeholder.socket.peer_addr().is_ok());
        assert_eq!(local_address(&placeholder.socket).port(), port);
        drop(placeholder);
        bind_tcp(&config, port).unwrap();
    }
}
