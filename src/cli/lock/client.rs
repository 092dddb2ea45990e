//! Just enough of a Redis client to hold a lock: flat replies, a login and cluster redirects.

use std::io::{self, ErrorKind, Read, Write};
use std::net::ToSocketAddrs;
use std::time::Duration;

use socket2::{SockAddr, Socket, TcpKeepalive, Type};

use super::url::{Address, Url};
use crate::cli::monotonic::now;
use crate::config::quoted;
use crate::resp::{Protocol, Reply, Token};

/// We expect a number or one line. More means that this is no Redis.
const REPLY_BYTES_MAX: usize = 64 * 1024;
/// Ends a loop of nodes that point at each other.
const REDIRECTS_MAX: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A waiter is silent for minutes, and routers forget silent connections.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Ok,
    Nil,
    Integer(i64),
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot connect to {0}: {1}")]
    Unreachable(Address, io::Error),
    #[error("the connection to the server broke: {0}")]
    Broken(io::Error),
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("the server answered {}", quoted(.0.as_bytes()))]
    Refused(String),
    #[error("the server's answer is not one that Redis would give")]
    NotRedis,
}

impl From<io::Error> for CallError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Broken(error),
        }
    }
}

pub struct Client {
    url: Url,
    /// The URL's address, or where a cluster has sent us since.
    address: Address,
    socket: Option<Socket>,
}

impl Client {
    /// Connects on first use.
    pub fn new(url: Url) -> Self {
        Self { address: url.address.clone(), url, socket: None }
    }

    /// Gives up at `until`, by [`now`]. After any failure the next call connects afresh, so a late
    /// reply is never taken for the next one's.
    pub fn call(&mut self, request: &[&[u8]], until: Duration) -> Result<Answer, CallError> {
        let (mut asking, mut redirects) = (false, 0);
        loop {
            let outcome = self.call_once(request, asking, until);
            match &outcome {
                Err(CallError::Refused(error)) if redirects < REDIRECTS_MAX => {
                    let Some(address) = self.redirect(error) else { return outcome };
                    (self.address, asking) = (address, error.starts_with("ASK"));
                    redirects += 1;
                }
                Err(_) => {
                    self.address = self.url.address.clone();
                    return outcome;
                }
                Ok(_) => return outcome,
            }
        }
    }

    fn call_once(
        &mut self,
        request: &[&[u8]],
        asking: bool,
        until: Duration,
    ) -> Result<Answer, CallError> {
        let socket = self.socket.take().map_or_else(|| self.log_in(until), Ok)?;
        if asking {
            exchange(&socket, &[b"ASKING"], until)?;
        }
        let answer = exchange(&socket, request, until)?;
        self.socket = Some(socket);
        Ok(answer)
    }

    fn log_in(&self, until: Duration) -> Result<Socket, CallError> {
        let socket = connect(&self.address, until)
            .map_err(|error| CallError::Unreachable(self.address.clone(), error))?;
        if !self.url.login.is_empty() {
            let login = self.url.login.iter().map(Vec::as_slice);
            exchange(&socket, &[&b"AUTH"[..]].into_iter().chain(login).collect::<Vec<_>>(), until)?;
        }
        if self.url.database != 0 {
            exchange(&socket, &[b"SELECT", self.url.database.to_string().as_bytes()], until)?;
        }
        Ok(socket)
    }

    /// The address in `MOVED slot host:port` or `ASK ...`. No host means the same one.
    fn redirect(&self, error: &str) -> Option<Address> {
        let target = error.strip_prefix("MOVED ").or(error.strip_prefix("ASK "))?;
        let (host, port) = target.split_once(' ')?.1.rsplit_once(':')?;
        let host = match &self.address {
            Address::Tcp { host: same, .. } if host.is_empty() => same,
            _ if host.contains(char::is_control) => return None,
            _ => host,
        };
        Some(Address::tcp(host, port.parse().ok()?))
    }
}

/// Never zero, which to a socket means no timeout.
fn time_left(until: Duration) -> io::Result<Duration> {
    let left = until.checked_sub(now()).ok_or(ErrorKind::TimedOut)?;
    Ok(left.max(Duration::from_millis(1)))
}

fn connect(address: &Address, until: Duration) -> io::Result<Socket> {
    let candidates = match address {
        Address::Unix(path) => vec![SockAddr::unix(path)?],
        Address::Tcp { host, port } => {
            (host.as_str(), *port).to_socket_addrs()?.map(SockAddr::from).collect()
        }
    };
    let attempt = |candidate: &SockAddr| {
        let socket = Socket::new(candidate.domain(), Type::STREAM, None)?;
        socket.connect_timeout(candidate, time_left(until)?.min(CONNECT_TIMEOUT))?;
        if !candidate.is_unix() {
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
        }
        Ok(socket)
    };
    let none = Err(ErrorKind::AddrNotAvailable.into());
    candidates.iter().fold(none, |outcome, candidate| outcome.or_else(|_| attempt(candidate)))
}

fn exchange(mut socket: &Socket, request: &[&[u8]], until: Duration) -> Result<Answer, CallError> {
    socket.set_write_timeout(Some(time_left(until)?))?;
    socket.write_all(&Reply::encode(Protocol::Resp2, |out| out.bulks(request)))?;
    let (mut reply, mut chunk) = (Vec::new(), [0; 1024]);
    while !reply.ends_with(b"\r\n") && reply.len() < REPLY_BYTES_MAX {
        socket.set_read_timeout(Some(time_left(until)?))?;
        match socket.read(&mut chunk) {
            Ok(0) => return Err(CallError::Broken(io::Error::other("the server closed it"))),
            Ok(length) => reply.extend_from_slice(&chunk[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    match Token::take(&mut reply.as_slice()) {
        Some(Token::Status(b"OK")) => Ok(Answer::Ok),
        Some(Token::Nil) => Ok(Answer::Nil),
        Some(Token::Integer(value)) => Ok(Answer::Integer(value)),
        Some(Token::Error(text)) => Err(CallError::Refused(String::from_utf8_lossy(text).into())),
        _ => Err(CallError::NotRedis),
    }
}
