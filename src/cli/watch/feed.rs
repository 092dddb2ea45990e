//! Following one node: one connection has its `MONITOR` output, and a second asks and sends markers.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::server::{Endpoint, Failure, REPLY_TIMEOUT, Server};
use crate::cli::output::say;
use crate::cli::remote::{Address, CallError};
use crate::clock::system_micros;
use crate::watch::News;

const MARKER_INTERVAL: Duration = Duration::from_millis(100);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(250);
/// For the server to see that the command's connections have closed.
const CLOSING_TIME: Duration = Duration::from_millis(50);
/// Output waits for the next marker, which shows that the node is still a master, up to this much.
const BATCH_BYTES_MAX: usize = 1024 * 1024;
/// Of all nodes, read and not yet judged. Past it we hang up, since what we do not read piles up in the server.
const BACKLOG_BYTES_MAX: usize = 64 * 1024 * 1024;
/// Of one node. With more, keys that were not listed are not taken to be absent.
const LISTED_KEYS_MAX: usize = 100_000;
/// We have two on each node.
const OWN_CONNECTIONS: usize = 2;

pub enum Event {
    News {
        node: usize,
        news: News,
        at: Instant,
    },
    /// The node could not be watched at all.
    Failed(String),
    /// All its lines have been sent. It has the addresses of its other clients, if those are known.
    Finished {
        node: usize,
        clients: Option<Vec<Vec<u8>>>,
    },
}

/// What the feeds of all nodes have in common.
pub struct Shared {
    pub events: Sender<Event>,
    pub marker: String,
    pub backlog_bytes: AtomicUsize,
    pub finishing: CancellationToken,
    pub has_several_nodes: bool,
    /// Of a cluster: any of them can say which node has a slot now.
    pub members: Vec<Endpoint>,
}

pub struct Feed {
    pub node: usize,
    pub endpoint: Endpoint,
    /// In a cluster, one of the slots of the master that it follows.
    pub slot: Option<i64>,
    pub shared: Arc<Shared>,
}

/// How far one connection to the node has come.
#[derive(Default)]
struct Session {
    marker_seen: Notify,
    is_following: std::cell::Cell<bool>,
}

impl Feed {
    /// Runs until the watch finishes, through lost connections.
    pub async fn follow(mut self) {
        let mut has_followed = false;
        let clients = loop {
            let session = Session::default();
            let failure = match self.connect_and_follow(&session, has_followed).await {
                Ok(clients) => break clients,
                Err(failure) => failure,
            };
            let address = &self.endpoint.address;
            if session.is_following.get() {
                say(format_args!(
                    "lost sight of {address}: {failure}. Nothing is judged there until it is back"
                ));
            } else if !has_followed {
                return self.send(Event::Failed(format!("cannot watch {address}: {failure}")));
            }
            has_followed = true;
            self.tell(News::Lost);
            let finishing = self.shared.finishing.clone();
            if finishing.run_until_cancelled(self.wait_to_reconnect()).await.is_none() {
                break None;
            }
        };
        self.send(Event::Finished { node: self.node, clients });
    }

    async fn wait_to_reconnect(&mut self) {
        sleep(RECONNECT_INTERVAL).await;
        while self.shared.backlog_bytes.load(Ordering::Relaxed) > BACKLOG_BYTES_MAX / 4 {
            sleep(RECONNECT_INTERVAL).await;
        }
        let (Some(slot), Some(asked)) = (self.slot, fastrand::choice(&self.shared.members)) else {
            return;
        };
        let mut members = asked.cluster_members().await.unwrap_or_default().into_iter();
        if let Some(owner) =
            members.find(|member| member.slots.iter().any(|range| range.contains(&slot)))
        {
            self.endpoint = owner.endpoint;
        }
    }

    async fn connect_and_follow(
        &self,
        session: &Session,
        is_again: bool,
    ) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        let connect = async {
            let mut asked = self.endpoint.connect().await?;
            check_master(&mut asked).await?;
            let mut monitor = self.endpoint.connect().await?;
            monitor.monitor().await.map(|()| (asked, monitor))
        };
        let Some(connected) = self.shared.finishing.run_until_cancelled(connect).await else {
            return Ok(None);
        };
        let (mut asked, mut monitor) = connected?;
        self.tell(News::Connected);
        tokio::select! {
            Err(failure) = self.read(&mut monitor, session) => Err(failure),
            outcome = self.ask(&mut asked, session, is_again) => outcome,
        }
    }

    async fn read(&self, monitor: &mut Server, session: &Session) -> Result<Infallible, Failure> {
        let ending = format!("\"{}\"\r\n", self.shared.marker);
        let finder = memchr::memmem::Finder::new(&ending);
        let mut batch = Vec::new();
        loop {
            let searched = batch.len().saturating_sub(ending.len());
            monitor.connection.receive(&mut batch).await?;
            let marked = finder.find(&batch[searched..]).map(|at| searched + at + ending.len());
            let full = (batch.len() > BATCH_BYTES_MAX).then(|| batch.len() - ending.len());
            let Some(end) = marked.or(full) else { continue };
            if self.shared.backlog_bytes.load(Ordering::Relaxed) > BACKLOG_BYTES_MAX {
                return Err(Failure::Behind);
            }
            self.shared.backlog_bytes.fetch_add(end, Ordering::Relaxed);
            self.tell(News::Output(batch.drain(..end).collect()));
            if marked.is_some() {
                session.marker_seen.notify_one();
            }
        }
    }

    async fn ask(
        &self,
        server: &mut Server,
        session: &Session,
        is_again: bool,
    ) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        let address = &self.endpoint.address;
        if let Err(why) = self.list_keys(server).await? {
            self.tell(News::NotAllListed);
            say(format_args!(
                "not all keys of {address} are known, since {why}; each is judged once it is deleted or replaced"
            ));
        }
        let (mut may_ping, mut offset_micros) = (true, 0);
        while !session.is_following.get() || !self.shared.finishing.is_cancelled() {
            if self.shared.has_several_nodes {
                self.compare_clocks(server, &mut offset_micros).await?;
            }
            self.catch_up(server, session, &mut may_ping).await?;
            if !session.is_following.replace(true) && is_again {
                say(format_args!("watching {address} again"));
            }
            self.shared.finishing.run_until_cancelled(sleep(MARKER_INTERVAL)).await;
        }
        sleep(CLOSING_TIME).await;
        // Asked on both sides of the last marker, lest a client come or go in between.
        let before = self.other_clients(server).await?;
        self.catch_up(server, session, &mut may_ping).await?;
        let after = self.other_clients(server).await?;
        Ok(before.zip(after).map(|(before, after)| [before, after].concat()))
    }

    /// Returns once all the lines of what the node has run so far have been passed on.
    async fn catch_up(
        &self,
        server: &mut Server,
        session: &Session,
        may_ping: &mut bool,
    ) -> Result<(), Failure> {
        let marked = async {
            check_master(server).await?;
            while !server.mark(&self.shared.marker, may_ping).await? {
                sleep(MARKER_INTERVAL).await;
            }
            session.marker_seen.notified().await;
            Ok(())
        };
        timeout(REPLY_TIMEOUT, marked).await.unwrap_or(Err(CallError::TimedOut.into()))
    }

    /// The inner error says why some keys may be missing.
    async fn list_keys(&self, server: &mut Server) -> Result<Result<(), String>, Failure> {
        let Some(databases) = server.databases().await? else {
            return Ok(Err("it refuses INFO".into()));
        };
        let mut count = 0;
        // They come in order, and a connection starts in the first.
        for db in databases {
            if db != 0 && !server.select(db).await? {
                return Ok(Err("it refuses SELECT".into()));
            }
            let mut cursor = b"0".to_vec();
            loop {
                let Some((next, keys)) = server.scan(&cursor).await? else {
                    return Ok(Err("it refuses SCAN".into()));
                };
                (cursor, count) = (next, count + keys.len());
                self.tell(News::Listed { db, keys });
                if cursor == b"0" {
                    break;
                }
                if count >= LISTED_KEYS_MAX {
                    return Ok(Err(format!("it has more than {LISTED_KEYS_MAX}")));
                }
            }
        }
        Ok(Ok(()))
    }

    /// The node read its clock between two readings of ours. The offset moves no further than that proves.
    async fn compare_clocks(
        &self,
        server: &mut Server,
        offset_micros: &mut i64,
    ) -> Result<(), Failure> {
        let sent = system_micros();
        if let Some(theirs) = server.time_micros().await? {
            *offset_micros = (*offset_micros).max(theirs - system_micros()).min(theirs - sent);
            self.tell(News::ClockOffset { micros: *offset_micros });
        }
        Ok(())
    }

    async fn other_clients(&self, server: &mut Server) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        let Some(mut addresses) = server.client_addresses().await? else { return Ok(None) };
        let is_unix = |address: &Vec<u8>| address.starts_with(b"unix:");
        let own = if let Address::Unix(_) = self.endpoint.address { OWN_CONNECTIONS } else { 0 };
        if addresses.iter().filter(|address| is_unix(address)).count() <= own {
            addresses.retain(|address| !is_unix(address));
        }
        Ok(Some(addresses))
    }

    fn tell(&self, news: News) {
        self.send(Event::News { node: self.node, news, at: Instant::now() });
    }

    fn send(&self, event: Event) {
        let _ = self.shared.events.send(event);
    }
}

async fn check_master(server: &mut Server) -> Result<(), Failure> {
    if server.identify().await?.is_replica { Err(Failure::Replica) } else { Ok(()) }
}
