//! One connection to a server.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{SinkExt, StreamExt};
use redis_protocol::codec::Resp2;
use redis_protocol::resp2::types::BytesFrame;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_util::codec::{Decoder, Encoder, Framed};

use super::url::{Address, Login};
use crate::config::quoted;
use crate::os::unix_socket;
use crate::resp::Token;

/// We expect a number or one line. More means that this is no Redis.
const REPLY_BYTES_MAX: usize = 64 * 1024;
/// A list of clients can be long.
const LONG_REPLY_BYTES_MAX: usize = 16 * 1024 * 1024;
const READ_BYTES: usize = 64 * 1024;
/// For each of a host's addresses.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A waiter is silent for minutes, and routers forget silent connections.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Ok,
    Nil,
    Integer(i64),
    Text(Bytes),
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot connect to {0}: {1}")]
    Unreachable(Address, io::Error),
    #[error("the connection to the server broke: {0}")]
    Broken(#[from] io::Error),
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("the server answered {}", quoted(.0.as_bytes()))]
    Refused(String),
    #[error("the server's answer is not one that Redis would give")]
    NotRedis,
}

trait Transport: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Transport for T {}

pub struct Connection(Framed<Box<dyn Transport>, ShortReplies>);

impl Connection {
    pub async fn open(address: &Address, tls: Option<&TlsConnector>) -> io::Result<Self> {
        let stream: Box<dyn Transport> = match (address, tls) {
            (Address::Tcp { host, port }, None) => Box::new(connect_to_any(host, *port).await?),
            (Address::Tcp { host, port }, Some(tls)) => {
                let name = ServerName::try_from(host.clone()).map_err(io::Error::other)?;
                let stream = connect_to_any(host, *port).await?;
                let silent = |_| io::Error::other("it does not answer in TLS");
                Box::new(
                    timeout(CONNECT_TIMEOUT, tls.connect(name, stream)).await.map_err(silent)??,
                )
            }
            (Address::Unix(path), _) => Box::new(unix_socket::connect(path).await?),
        };
        Ok(Self(Framed::new(stream, ShortReplies::default())))
    }

    pub async fn log_in(&mut self, login: &Login) -> Result<(), CallError> {
        let mut send = async |request: &[&[u8]]| self.call(request).await.map(drop);
        match login {
            Login::None => Ok(()),
            Login::Password(password) => send(&[b"AUTH", password]).await,
            Login::User { name, password } => send(&[b"AUTH", name, password]).await,
            // As a password first, since Redis logs the user names that it refuses.
            Login::PasswordOrUser(word) => match send(&[b"AUTH", word]).await {
                Err(CallError::Refused(_)) => send(&[b"AUTH", word, b""]).await,
                outcome => outcome,
            },
        }
    }

    /// For a reply of any shape. Gives its numbers and strings in order, however they are nested.
    pub async fn call_for_words(&mut self, request: &[&[u8]]) -> Result<Vec<Vec<u8>>, CallError> {
        self.0.send(request).await?;
        let (mut input, mut taken) = (Vec::new(), 0);
        let (mut words, mut tokens_left) = (Vec::new(), 1_usize);
        while tokens_left > 0 {
            let mut rest = &input[taken..];
            match Token::take(&mut rest) {
                None if input.len() > LONG_REPLY_BYTES_MAX => return Err(CallError::NotRedis),
                None => {
                    self.receive(&mut input).await?;
                    continue;
                }
                Some(Token::Error(text)) => {
                    return Err(CallError::Refused(String::from_utf8_lossy(text).into()));
                }
                Some(Token::Array(items)) => tokens_left = tokens_left.saturating_add(items),
                Some(Token::Status(text) | Token::Bulk(text)) => words.push(text.into()),
                Some(Token::Integer(number)) => words.push(number.to_string().into()),
                Some(Token::Nil) => {}
                Some(_) => return Err(CallError::NotRedis),
            }
            (taken, tokens_left) = (input.len() - rest.len(), tokens_left - 1);
        }
        Ok(words)
    }

    /// Appends the next bytes that the server sends, whatever they are.
    pub async fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<(), CallError> {
        let buffered = self.0.read_buffer_mut().split();
        bytes.reserve(READ_BYTES);
        bytes.extend_from_slice(&buffered);
        if buffered.is_empty() && self.0.get_mut().read_buf(bytes).await? == 0 {
            return Err(io::Error::other("the server closed it").into());
        }
        Ok(())
    }

    /// For a reply that is a number or one string.
    pub async fn call(&mut self, request: &[&[u8]]) -> Result<Answer, CallError> {
        self.0.send(request).await?;
        match self.0.next().await.ok_or_else(|| io::Error::other("the server closed it"))?? {
            BytesFrame::SimpleString(text) if text == "OK" => Ok(Answer::Ok),
            BytesFrame::Null => Ok(Answer::Nil),
            BytesFrame::Integer(value) => Ok(Answer::Integer(value)),
            BytesFrame::BulkString(text) => Ok(Answer::Text(text)),
            BytesFrame::Error(text) => Err(CallError::Refused(text.to_string())),
            _ => Err(CallError::NotRedis),
        }
    }
}

async fn connect_to_any(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut last_error = ErrorKind::AddrNotAvailable.into();
    for address in lookup_host((host, port)).await? {
        match connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    Ok(stream)
}

/// RESP2, within limits: by itself the codec buffers any length, and recurses into any array.
#[derive(Default)]
struct ShortReplies(Resp2);

impl Decoder for ShortReplies {
    type Item = BytesFrame;
    type Error = CallError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<BytesFrame>, CallError> {
        if input.len() > REPLY_BYTES_MAX || matches!(input[..], [b'*', b'0'..=b'9' | b'+', ..]) {
            return Err(CallError::NotRedis);
        }
        self.0.decode(input).map_err(|_| CallError::NotRedis)
    }
}

impl Encoder<&[&[u8]]> for ShortReplies {
    type Error = io::Error;

    fn encode(&mut self, request: &[&[u8]], output: &mut BytesMut) -> io::Result<()> {
        let words = request.iter().map(|word| BytesFrame::BulkString(Bytes::copy_from_slice(word)));
        self.0.encode(BytesFrame::Array(words.collect()), output).map_err(io::Error::other)
    }
}
