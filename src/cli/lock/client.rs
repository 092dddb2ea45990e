//! Just enough of a Redis client to hold a lock: a login, time limits and cluster redirects.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::cli::remote::{Address, Answer, CallError, Connection, Url};
use crate::os::process::now;
use crate::tls::client_config;

/// Ends a loop of nodes that point at each other.
const REDIRECTS_MAX: usize = 8;

pub struct Client {
    url: Url,
    /// The URL's address, or where a cluster has sent us since.
    address: Address,
    tls: Option<TlsConnector>,
    connection: Option<Connection>,
    runtime: Runtime,
}

impl Client {
    /// Connects on first use.
    pub fn new(url: Url) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let tls = url.tls.as_ref().map(client_config).transpose().map_err(io::Error::other)?;
        Ok(Self {
            address: url.address.clone(),
            url,
            tls: tls.map(TlsConnector::from),
            connection: None,
            runtime,
        })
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
        let reused = self.connection.take();
        let (connection, answer) = self.runtime.block_on(async {
            let mut connection = match reused {
                Some(connection) => connection,
                None => self.log_in(until).await?,
            };
            if asking {
                call_until(&mut connection, &[b"ASKING"], until).await?;
            }
            call_until(&mut connection, request, until).await.map(|answer| (connection, answer))
        })?;
        self.connection = Some(connection);
        Ok(answer)
    }

    async fn log_in(&self, until: Duration) -> Result<Connection, CallError> {
        let opened = timeout(
            until.saturating_sub(now()),
            Connection::open(&self.address, self.tls.as_ref()),
        )
        .await;
        let mut connection = opened
            .unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
            .map_err(|error| CallError::Unreachable(self.address.clone(), error))?;
        let logged_in =
            timeout(until.saturating_sub(now()), connection.log_in(&self.url.login)).await;
        logged_in.unwrap_or(Err(CallError::TimedOut))?;
        if self.url.database != 0 {
            let database = self.url.database.to_string();
            call_until(&mut connection, &[b"SELECT", database.as_bytes()], until).await?;
        }
        Ok(connection)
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

async fn call_until(
    connection: &mut Connection,
    request: &[&[u8]],
    until: Duration,
) -> Result<Answer, CallError> {
    let time_left = until.checked_sub(now()).ok_or(CallError::TimedOut)?;
    timeout(time_left, connection.call(request)).await.unwrap_or(Err(CallError::TimedOut))
}
