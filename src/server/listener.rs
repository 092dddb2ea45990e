//! One listening socket: accepting on it, closing it while its node is down, and opening it again.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustix::fd::{AsFd, AsRawFd};
use socket2::{SockRef, Socket};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::connection::{self, Stream};
use super::outbox::BatchWriter;
use super::socket;
use super::tls;
use crate::client::{self, Client};
use crate::node::Node;
use crate::node::clients::{ClientHandle, Origin};
use crate::node::control::Control;
use crate::node::topology::ListenerRole;
use crate::os::{Placeholder, unix_socket};

/// Accepting fails while the process is out of descriptors; trying at once would spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// What a listener's connections are given to.
#[derive(Clone)]
pub struct Service {
    pub node: Arc<Node>,
    pub control: Weak<dyn Control>,
    pub role: ListenerRole,
    pub is_tls: bool,
}

enum Listening {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(tokio::net::UnixListener),
}

enum State {
    Open {
        socket: Arc<Listening>,
        accepting: JoinHandle<()>,
    },
    /// For TCP, with what keeps the port.
    Closed(Option<Placeholder>),
}

pub struct Listener {
    service: Service,
    /// `None` on a Unix socket.
    pub address: Option<SocketAddr>,
    path: Option<PathBuf>,
    state: State,
}

impl Listener {
    /// Starts accepting, on the current runtime.
    pub fn start(socket: Socket, service: Service) -> io::Result<Self> {
        let local = socket.local_addr()?;
        let (address, path) = (local.as_socket(), unix_socket::path_of(&local).map(PathBuf::from));
        let state = open(socket, &service)?;
        Ok(Self { service, address, path, state })
    }

    /// When this returns, connections are refused, and every one accepted is among the node's clients.
    pub async fn close(&mut self) -> io::Result<()> {
        let State::Open { socket, accepting } = &mut self.state else { return Ok(()) };
        let placeholder = match &**socket {
            Listening::Tcp(listener) => Some(Placeholder::beside(listener.into())?),
            #[cfg(unix)]
            Listening::Unix(_) => None,
        };
        accepting.abort();
        _ = accepting.await;
        self.state = State::Closed(placeholder);
        if let State::Closed(Some(placeholder)) = &mut self.state {
            placeholder.take_over();
        }
        Ok(())
    }

    pub fn reopen(&mut self) -> io::Result<()> {
        let State::Closed(placeholder) = &mut self.state else { return Ok(()) };
        let config = self.service.node.config();
        let socket = match (placeholder, &self.path) {
            (Some(placeholder), _) => placeholder.listen(config.tcp_backlog)?,
            (None, Some(path)) => socket::bind_unix(&config, path).map_err(io::Error::other)?,
            (None, None) => return Err(io::ErrorKind::AddrNotAvailable.into()),
        };
        self.state = open(socket, &self.service)?;
        Ok(())
    }

    /// Gives the port up; when this returns it is free.
    pub async fn stop(mut self) {
        if let State::Open { accepting, .. } = &mut self.state {
            accepting.abort();
            _ = accepting.await;
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let State::Open { accepting, .. } = &self.state {
            accepting.abort();
        }
        if let Some(path) = &self.path {
            _ = std::fs::remove_file(path);
        }
    }
}

fn open(socket: Socket, service: &Service) -> io::Result<State> {
    socket.set_nonblocking(true)?;
    let socket = Arc::new(match socket.local_addr()?.domain() {
        #[cfg(unix)]
        socket2::Domain::UNIX => {
            Listening::Unix(tokio::net::UnixListener::from_std(socket.into())?)
        }
        _ => Listening::Tcp(TcpListener::from_std(socket.into())?),
    });
    Ok(State::Open { accepting: tokio::spawn(accept(socket.clone(), service.clone())), socket })
}

async fn accept(listener: Arc<Listening>, service: Service) {
    loop {
        let accepted = match &*listener {
            Listening::Tcp(listener) => listener.accept().await.map(|(stream, _)| {
                socket::tune((&stream).into(), &service.node.config())
                    .and_then(|()| start_tcp(stream, &service))
            }),
            #[cfg(unix)]
            Listening::Unix(listener) => listener
                .accept()
                .await
                .map(|(stream, _)| start_plain(stream, BatchWriter::new, &service)),
        };
        match accepted {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::debug!("a connection ended as it began: {error}"),
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
}

fn start_tcp(stream: TcpStream, service: &Service) -> io::Result<()> {
    match service.is_tls {
        true => start_tls(stream, service),
        false => start_plain(stream, BatchWriter::new, service),
    }
}

/// Not inlined: its tasks are built on the stack, whose many pages a plain client need not touch.
#[inline(never)]
fn start_tls(stream: TcpStream, service: &Service) -> io::Result<()> {
    let config = service.node.config().loaded_tls.clone().expect("it is loaded while TLS is on");
    match admit(&stream, service)? {
        Ok(client) => tokio::spawn(tls::serve(stream, config, client)),
        Err(refusal) => tokio::spawn(tls::refuse(stream, config, refusal)),
    };
    Ok(())
}

/// The client, or the bytes to refuse it with.
fn admit(stream: &impl AsFd, service: &Service) -> io::Result<Result<Client, &'static str>> {
    let control = service.control.upgrade().ok_or(io::ErrorKind::ConnectionAborted)?;
    let origin = origin_of(&SockRef::from(&stream.as_fd()), service.is_tls)?;
    Ok(client::accept(&service.node, &control, origin, service.role))
}

/// `wrap` makes the stream of a client that is let in.
#[inline(never)]
fn start_plain<A, S>(
    stream: A,
    wrap: impl FnOnce(A, Arc<ClientHandle>) -> S,
    service: &Service,
) -> io::Result<()>
where
    A: AsyncRead + AsyncWrite + AsFd + Unpin + Send + 'static,
    S: Stream + Send + 'static,
{
    match admit(&stream, service)? {
        Ok(client) => {
            tokio::spawn(connection::serve(wrap(stream, client.handle().clone()), client))
        }
        Err(refusal) => tokio::spawn(connection::refuse(stream, refusal)),
    };
    Ok(())
}

fn origin_of(socket: &Socket, is_tls: bool) -> io::Result<Origin> {
    let (remote, local, descriptor) =
        (socket.peer_addr()?, socket.local_addr()?, socket.as_raw_fd());
    let (address, local_address, is_loopback) = match (remote.as_socket(), local.as_socket()) {
        (Some(remote), Some(local)) => {
            (remote.to_string(), local.to_string(), remote.ip().to_canonical().is_loopback())
        }
        _ => {
            let name =
                format!("{}:0", unix_socket::path_of(&local).unwrap_or("".as_ref()).display());
            (name.clone(), name, true)
        }
    };
    Ok(Origin {
        address,
        local_address,
        local_socket: local.as_socket(),
        is_loopback,
        is_tls,
        // A handle on Windows is wider, but only 32 of its bits count.
        descriptor: descriptor as _,
    })
}
