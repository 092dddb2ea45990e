//! A client as other clients see it: its mailbox, and what `CLIENT LIST` shows.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::task::Waker;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;

use super::acl::DEFAULT_USER;
use crate::resp::{Protocol, Reply};

/// Where a connection comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub address: String,
    pub local_address: String,
    /// The end that the client dialled; `None` on a Unix socket.
    pub local_socket: Option<SocketAddr>,
    pub is_loopback: bool,
    pub is_tls: bool,
    pub descriptor: i32,
}

/// The connection keeps this current after each batch of requests.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub name: Bytes,
    /// Whom it has logged in as.
    pub user: Option<Bytes>,
    pub library_name: Bytes,
    pub library_version: Bytes,
    pub no_evict: bool,
    pub no_touch: bool,
    pub activity: Activity,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub db: usize,
    /// Channels, patterns and shard channels.
    pub subscriptions: [usize; 3],
    pub queued: Option<usize>,
    pub queued_bytes: usize,
    pub watched: usize,
    pub is_monitor: bool,
    /// In `WAIT` or `CLIENT PAUSE`, which block without joining the waiters.
    pub is_delayed: bool,
    pub last_command: Option<&'static str>,
    pub last_active: Option<Instant>,
    pub commands: u64,
    pub input_bytes: usize,
    pub output_bytes: usize,
}

impl Activity {
    pub fn is_subscriber(&self) -> bool {
        self.subscriptions != [0; 3]
    }
}

pub enum Mail {
    /// A message, an invalidation or a monitor's line.
    Push(Bytes),
    /// The reply to the command that the client is blocked on.
    Answer(Vec<u8>),
}

#[derive(Default)]
struct Mailbox {
    mail: Vec<Mail>,
    push_bytes: usize,
    waker: Option<Waker>,
}

pub struct ClientHandle {
    pub id: u64,
    pub origin: Origin,
    pub connected: Instant,
    pub details: Mutex<Details>,
    pub watch_broken: AtomicBool,
    /// Pushes waiting here past this many bytes close the connection; 0 for no limit.
    pub push_bytes_max: AtomicUsize,
    resp3: AtomicBool,
    closed: AtomicBool,
    has_mail: AtomicBool,
    woken: AtomicBool,
    mailbox: Mutex<Mailbox>,
}

impl ClientHandle {
    pub fn user_name(&self) -> Bytes {
        self.details.lock().user.clone().unwrap_or(DEFAULT_USER.into())
    }

    pub fn protocol(&self) -> Protocol {
        if self.resp3.load(Ordering::Relaxed) { Protocol::Resp3 } else { Protocol::Resp2 }
    }

    pub fn set_protocol(&self, protocol: Protocol) {
        self.resp3.store(protocol == Protocol::Resp3, Ordering::Relaxed);
    }

    pub fn push(&self, write: impl FnOnce(&mut Reply)) {
        self.post(Mail::Push(Reply::encode(self.protocol(), write).into()));
    }

    pub fn post(&self, mail: Mail) {
        let mut mailbox = self.mailbox.lock();
        if let Mail::Push(bytes) = &mail {
            mailbox.push_bytes += bytes.len();
            if (1..mailbox.push_bytes).contains(&self.push_bytes_max.load(Ordering::Relaxed)) {
                drop(mailbox);
                return self.close();
            }
        }
        mailbox.mail.push(mail);
        let was_empty = !self.has_mail.swap(true, Ordering::AcqRel);
        drop(mailbox);
        if was_empty {
            self.wake();
        }
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(Ordering::Acquire)
    }

    pub fn take_mail(&self) -> Vec<Mail> {
        let mut mailbox = self.mailbox.lock();
        self.has_mail.store(false, Ordering::Release);
        mailbox.push_bytes = 0;
        std::mem::take(&mut mailbox.mail)
    }

    /// Returns unread mail to the front of the box.
    pub fn put_back(&self, mail: Vec<Mail>) {
        let mut mailbox = self.mailbox.lock();
        mailbox.mail.splice(..0, mail);
        self.has_mail.store(!mailbox.mail.is_empty(), Ordering::Release);
    }

    /// From here on the client runs no command and is granted nothing.
    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.wake();
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
    }

    /// The connection's task, which `wake` wakes.
    pub fn set_waker(&self, waker: Waker) {
        self.mailbox.lock().waker = Some(waker);
    }

    pub fn wake(&self) {
        self.woken.store(true, Ordering::SeqCst);
        if let Some(waker) = &self.mailbox.lock().waker {
            waker.wake_by_ref();
        }
    }

    /// Whether it was woken since the last call.
    #[inline]
    pub fn take_woken(&self) -> bool {
        self.woken.load(Ordering::SeqCst) && self.woken.swap(false, Ordering::SeqCst)
    }
}

#[derive(Default)]
pub struct Clients {
    last_id: AtomicU64,
    by_id: Mutex<BTreeMap<u64, Arc<ClientHandle>>>,
}

impl Clients {
    /// `None` if there are `most` already.
    pub fn admit(&self, origin: Origin, most: usize) -> Option<Arc<ClientHandle>> {
        let mut by_id = self.by_id.lock();
        if by_id.len() >= most {
            return None;
        }
        let client = Arc::new(ClientHandle {
            id: self.last_id.fetch_add(1, Ordering::Relaxed) + 1,
            origin,
            connected: Instant::now(),
            details: Default::default(),
            watch_broken: Default::default(),
            push_bytes_max: Default::default(),
            resp3: Default::default(),
            closed: Default::default(),
            has_mail: Default::default(),
            woken: Default::default(),
            mailbox: Default::default(),
        });
        by_id.insert(client.id, client.clone());
        Some(client)
    }

    pub fn remove(&self, id: u64) {
        self.by_id.lock().remove(&id);
    }

    pub fn get(&self, id: u64) -> Option<Arc<ClientHandle>> {
        self.by_id.lock().get(&id).filter(|client| !client.is_closed()).cloned()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<ClientHandle>> {
        self.by_id.lock().values().filter(|client| !client.is_closed()).cloned().collect()
    }

    pub fn close_all(&self) {
        self.all().iter().for_each(|client| client.close());
    }
}
