//! What `watch` asks a server. None of it writes.

use std::ops::RangeInclusive;
use std::time::Duration;

use bstr::ByteSlice;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::cli::remote::{Address, CallError, Connection, Login, Url};
use crate::config::quoted;
use crate::resp::parse_integer;
use crate::tls::client_config;

pub const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Call(#[from] CallError),
    /// Only the error's code, since its text may quote the password.
    #[error("the server refused the login ({0})")]
    Login(String),
    #[error("the server wants a password; give it in the URL, or in $REDISCLI_AUTH")]
    NoPassword,
    #[error("the server does not allow MONITOR, by which it is watched; it answered {}", quoted(.0.as_bytes()))]
    NoMonitor(String),
    #[error("it is a replica, which does not show what clients sent; watch its master")]
    Replica,
    #[error("it is a Sentinel; give its master's URL")]
    Sentinel,
    #[error(
        "it is in a cluster, which is watched by one URL alone; every master is found from that"
    )]
    ClusterAmongOthers,
    #[error("it sends lines faster than they can be judged")]
    Behind,
}

/// How to reach a node.
#[derive(Clone)]
pub struct Endpoint {
    pub address: Address,
    login: Login,
    tls: Option<TlsConnector>,
}

#[derive(Clone, Copy, Default)]
pub struct Identity {
    pub is_in_cluster: bool,
    pub is_replica: bool,
}

/// A node of a cluster.
pub struct Member {
    pub endpoint: Endpoint,
    /// None for a replica.
    pub slots: Vec<RangeInclusive<i64>>,
}

pub struct Server {
    pub connection: Connection,
}

impl Endpoint {
    pub fn new(url: Url) -> Result<Self, String> {
        let tls =
            url.tls.as_ref().map(client_config).transpose().map_err(|error| error.to_string())?;
        Ok(Self { address: url.address, login: url.login, tls: tls.map(TlsConnector::from) })
    }

    pub async fn connect(&self) -> Result<Server, Failure> {
        let opened = Connection::open(&self.address, self.tls.as_ref()).await;
        let mut connection =
            opened.map_err(|error| CallError::Unreachable(self.address.clone(), error))?;
        match timeout(REPLY_TIMEOUT, connection.log_in(&self.login)).await {
            Ok(Ok(())) => Ok(Server { connection }),
            Ok(Err(CallError::Refused(text))) => {
                Err(Failure::Login(text.chars().take_while(char::is_ascii_uppercase).collect()))
            }
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(CallError::TimedOut.into()),
        }
    }

    /// All the nodes that this one knows to be up.
    pub async fn cluster_members(&self) -> Result<Vec<Member>, Failure> {
        let table = self.connect().await?.ask(&[b"CLUSTER", b"NODES"]).await?.concat();
        Ok(table.lines().filter_map(|line| self.member(line.to_str().ok()?)).collect())
    }

    /// `ID IP:PORT@BUS[,HOSTNAME] FLAGS MASTER PING PONG EPOCH LINK SLOT...`
    fn member(&self, line: &str) -> Option<Member> {
        let [_, place, flags, _, _, _, _, _, slots @ ..] = &line.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let has = |flag| flags.split(',').any(|one| one == flag);
        let (ip, port) = place.split('@').next()?.rsplit_once(':')?;
        let hostname = place.split(',').nth(1).filter(|name| !name.is_empty());
        let host = hostname.unwrap_or(ip);
        let address = match () {
            // Its own idea of its address may be one inside a container.
            _ if has("myself") => self.address.clone(),
            _ if has("noaddr") || host.is_empty() || host.contains(char::is_control) => {
                return None;
            }
            _ => Address::tcp(host, port.parse().ok()?),
        };
        let range = |text: &&str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        let slots = slots.iter().filter(|_| has("master")).filter_map(range).collect();
        Some(Member { endpoint: Self { address, ..self.clone() }, slots })
    }
}

impl Server {
    pub async fn ask(&mut self, request: &[&[u8]]) -> Result<Vec<Vec<u8>>, CallError> {
        timeout(REPLY_TIMEOUT, self.connection.call_for_words(request))
            .await
            .unwrap_or(Err(CallError::TimedOut))
    }

    /// `None` if the server refuses, as it may any command that its user is not allowed.
    async fn try_to_ask(&mut self, request: &[&[u8]]) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        match self.ask(request).await {
            Err(CallError::Refused(text)) if text.starts_with("NOAUTH") => Err(Failure::NoPassword),
            Err(CallError::Refused(_)) => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    /// Any user may send `HELLO`.
    pub async fn identify(&mut self) -> Result<Identity, Failure> {
        let words = self.try_to_ask(&[b"HELLO", b"2"]).await?.unwrap_or_default();
        let says = |name: &str, value: &str| {
            words.windows(2).any(|pair| pair == [name.as_bytes(), value.as_bytes()])
        };
        if says("mode", "sentinel") {
            return Err(Failure::Sentinel);
        }
        Ok(Identity { is_in_cluster: says("mode", "cluster"), is_replica: says("role", "replica") })
    }

    pub async fn monitor(&mut self) -> Result<(), Failure> {
        match timeout(REPLY_TIMEOUT, self.connection.call(&[b"MONITOR"])).await {
            Ok(Err(CallError::Refused(text))) if !is_passing(&text) => {
                Err(Failure::NoMonitor(text))
            }
            outcome => Ok(outcome.unwrap_or(Err(CallError::TimedOut)).map(drop)?),
        }
    }

    /// Sends a command whose line in `MONITOR` ends with this word. False if the server is busy.
    pub async fn mark(&mut self, marker: &str, may_ping: &mut bool) -> Result<bool, Failure> {
        let marker = marker.as_bytes();
        let request: &[&[u8]] =
            if *may_ping { &[b"PING", marker] } else { &[b"HELLO", b"2", b"SETNAME", marker] };
        match self.ask(request).await {
            Err(CallError::Refused(text)) if is_passing(&text) => Ok(false),
            Err(CallError::Refused(_)) if std::mem::take(may_ping) => Ok(false),
            outcome => Ok(outcome.map(|_| true)?),
        }
    }

    pub async fn time_micros(&mut self) -> Result<Option<i64>, Failure> {
        let words = self.try_to_ask(&[b"TIME"]).await?.unwrap_or_default();
        let [seconds, micros] = &words[..] else { return Ok(None) };
        let time =
            || parse_integer(seconds)?.checked_mul(1_000_000)?.checked_add(parse_integer(micros)?);
        Ok(time())
    }

    /// Those that have keys.
    pub async fn databases(&mut self) -> Result<Option<Vec<usize>>, Failure> {
        let number = |line: &[u8]| {
            line.strip_prefix(b"db")?.split_once_str(":")?.0.to_str().ok()?.parse().ok()
        };
        let info = self.try_to_ask(&[b"INFO", b"keyspace"]).await?;
        Ok(info.map(|info| info.concat().lines().filter_map(number).collect()))
    }

    pub async fn select(&mut self, db: usize) -> Result<bool, Failure> {
        Ok(self.try_to_ask(&[b"SELECT", db.to_string().as_bytes()]).await?.is_some())
    }

    /// The next cursor, and some keys.
    pub async fn scan(
        &mut self,
        cursor: &[u8],
    ) -> Result<Option<(Vec<u8>, Vec<Vec<u8>>)>, Failure> {
        let words = self.try_to_ask(&[b"SCAN", cursor, b"COUNT", b"1000"]).await?;
        Ok(words.filter(|words| !words.is_empty()).map(|mut words| (words.remove(0), words)))
    }

    /// As `MONITOR` gives them.
    pub async fn client_addresses(&mut self) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        let address = |line: &[u8]| {
            let (_, rest) = line.split_once_str(" addr=")?;
            let address = rest.split_once_str(" laddr=").or(rest.split_once_str(" fd="))?.0;
            Some(
                address
                    .strip_suffix(b":0")
                    .map_or(address.into(), |path| [b"unix:", path].concat()),
            )
        };
        let list = self.try_to_ask(&[b"CLIENT", b"LIST"]).await?;
        Ok(list.map(|list| list.concat().lines().filter_map(address).collect()))
    }
}

fn is_passing(error: &str) -> bool {
    error.starts_with("BUSY ") || error.starts_with("LOADING ")
}
