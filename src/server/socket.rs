//! Binding ports, and setting up and asking about their connections.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fd::AsFd;
use rustix::io::{Errno, retry_on_intr};
use socket2::{SockAddr, SockRef, Socket, TcpKeepalive};

use crate::config::Config;
use crate::os::{local_address, tcp_socket, unix_socket};

/// A port that is free on the first address may be taken on the second; then another is tried.
const FREE_PORT_TRIES: usize = 20;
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

pub fn bind_unix(config: &Config, path: &Path) -> Result<Socket, BindError> {
    unix_socket::listen(path, config.unix_socket_mode, config.tcp_backlog)
        .map_err(at(path.display()))
}

// Windows cannot read the time back.
#[cfg(unix)]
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
