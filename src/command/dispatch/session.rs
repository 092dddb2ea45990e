//! What commands remember about one connection.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexSet;

use crate::command::table::{Flags, Row};
use crate::config::Config;
use crate::node::Node;
use crate::node::acl::User;
use crate::node::audit::CommandSink;
use crate::node::channels::Topic;
use crate::node::clients::{Activity, ClientHandle};
use crate::node::control::ControlRequest;
use crate::node::sender::Sender;
use crate::node::topology::ListenerRole;
use crate::node::tracking;
use crate::resp::OwnedArgs;
use crate::store::Stamping;

pub struct Session {
    pub client: Arc<ClientHandle>,
    pub role: ListenerRole,
    pub config: Arc<Config>,
    config_version: u64,
    pub db: usize,
    pub name: Bytes,
    /// It has logged in, or had no need to when it connected.
    logged_in: bool,
    /// That, or `default` is now open to anyone.
    is_authenticated: bool,
    /// Its user, unless that may do anything.
    pub restricted_user: Option<Arc<User>>,
    pub stamping: Stamping,
    pub transaction: Option<Transaction>,
    pub watched: Vec<(usize, Box<[u8]>)>,
    /// Indexed by `Topic`.
    pub subscriptions: [IndexSet<Box<[u8]>>; 3],
    pub tracking: Option<tracking::Mode>,
    /// `CLIENT CACHING` was followed only by other `CLIENT` commands, or by this transaction.
    pub caching_given: bool,
    pub is_monitor: bool,
    pub replies: Replies,
    /// Left by a command for the connection to carry out.
    pub effect: Option<Effect>,
    /// Made at its first command, if the node has an auditor.
    pub audit: Option<Box<dyn CommandSink>>,
    /// Who sent the request or the transaction under way, if `YARD.FROM` has said.
    pub sender: Option<Arc<Sender>>,
}

#[derive(Default)]
pub struct Transaction {
    pub queued: Vec<(&'static Row, OwnedArgs)>,
    pub bytes: usize,
    /// A command was refused, so `EXEC` will run none.
    pub aborted: bool,
}

/// What `CLIENT REPLY` has set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replies {
    On,
    Off,
    /// How many are still to be dropped.
    Skip(u8),
}

pub enum Effect {
    /// The client is among the node's waiters, and its reply will come by mail.
    Blocked,
    /// The reply is written, but is due only after this much real time, or never.
    Delayed(Option<Duration>),
    Control(ControlRequest),
    Quit,
    Shutdown,
}

impl Session {
    pub fn new(node: &Node, client: Arc<ClientHandle>, role: ListenerRole) -> Self {
        let (config_version, config) = (node.config_version(), node.config());
        let mut session = Self {
            client,
            role,
            logged_in: false,
            is_authenticated: false,
            restricted_user: None,
            stamping: Stamping::default(),
            config,
            config_version,
            db: 0,
            name: Bytes::new(),
            transaction: None,
            watched: Vec::new(),
            subscriptions: Default::default(),
            tracking: None,
            caching_given: false,
            is_monitor: false,
            replies: Replies::On,
            effect: None,
            audit: None,
            sender: None,
        };
        session.logged_in = session.starts_logged_in(node);
        session.reload(node);
        session
    }

    /// Clients give Sentinels no password unless told to, and a Sentinel holds no keys.
    fn starts_logged_in(&self, node: &Node) -> bool {
        self.role == ListenerRole::Sentinel || node.users.default_user().is_open()
    }

    pub fn log_in(&mut self, node: &Node, user: &User) {
        self.client.details.lock().user = Some(user.name.clone());
        self.logged_in = true;
        self.reload(node);
    }

    pub fn log_out(&mut self, node: &Node) {
        self.client.details.lock().user = None;
        self.logged_in = self.starts_logged_in(node);
        self.reload(node);
    }

    #[inline]
    pub fn refresh_config(&mut self, node: &Node) {
        let version = node.config_version();
        if version != self.config_version {
            (self.config_version, self.config) = (version, node.config());
            self.reload(node);
            self.close_if_listening_unpermitted();
        }
    }

    /// Works out anew all that follows from the settings, the users and the client's details.
    #[inline(never)]
    pub fn reload(&mut self, node: &Node) {
        let details = self.client.details.lock();
        let (name, is_off) = (details.user.clone(), details.no_touch);
        drop(details);
        let frequency = self.config.counts_key_use().then_some(self.config.frequency);
        self.stamping = Stamping { frequency, is_off };
        let default = node.users.default_user();
        self.is_authenticated = self.logged_in || default.is_open();
        let user = match name {
            None if self.role == ListenerRole::Sentinel => None,
            None => Some(default),
            Some(name) => node.users.get(&name).or_else(|| {
                // Its user was deleted. What is left of a transaction may do nothing.
                self.client.close();
                Some(Arc::new(User { name, ..User::default() }))
            }),
        };
        self.restricted_user = user.filter(|user| !user.is_unrestricted());
    }

    /// Whoever changes a user closes such clients, but misses one that is subscribing just then.
    #[inline(never)]
    fn close_if_listening_unpermitted(&self) {
        let Some(user) = &self.restricted_user else { return };
        for (topic, names) in Topic::ALL.into_iter().zip(&self.subscriptions) {
            if !names.iter().all(|name| user.may_listen_to(name, topic == Topic::Pattern)) {
                self.client.close();
            }
        }
    }

    #[inline]
    pub fn is_authenticated(&self) -> bool {
        self.is_authenticated
    }

    #[inline]
    pub fn subscription_counts(&self) -> [usize; 3] {
        self.subscriptions.each_ref().map(IndexSet::len)
    }

    #[inline]
    pub fn is_subscriber(&self) -> bool {
        self.subscription_counts() != [0; 3]
    }

    /// The address by which this client reaches the server, and so its other ports too.
    pub fn host(&self) -> String {
        self.client.origin.local_socket.map_or("127.0.0.1".into(), |socket| socket.ip().to_string())
    }

    /// The TCP port that this client reached or, over the Unix socket, that of the same node.
    pub fn port(&self) -> u16 {
        self.client.origin.local_socket.map_or(self.config.port, |socket| socket.port())
    }

    /// A request has ended. The next is someone else's, unless it is of the same transaction.
    #[inline]
    pub fn forget_sender(&mut self) {
        if self.sender.is_some() && self.transaction.is_none() {
            self.sender = None;
        }
    }

    pub fn set_name(&mut self, name: &[u8]) {
        self.name = Bytes::copy_from_slice(name);
        self.client.details.lock().name = self.name.clone();
    }

    /// The keys that a request is about: its own or, for `EXEC`, those of all that it will run.
    pub fn keys_of<'a>(&'a self, row: &Row, args: &[&'a [u8]]) -> Vec<&'a [u8]> {
        let queued = self.queued_for(row).iter();
        let queued =
            queued.flat_map(|(row, request)| row.keys.of(&request.args()).collect::<Vec<_>>());
        row.keys.of(args).chain(queued).collect()
    }

    /// What `row` would run, if it is `EXEC`.
    #[inline]
    pub fn queued_for(&self, row: &Row) -> &[(&'static Row, OwnedArgs)] {
        match &self.transaction {
            Some(transaction) if row.flags.contains(Flags::EXEC) => &transaction.queued,
            _ => &[],
        }
    }

    /// `last`, brought up to date in all that the session knows.
    #[inline]
    pub fn activity(&self, last: Activity) -> Activity {
        Activity {
            db: self.db,
            subscriptions: self.subscription_counts(),
            queued: self.transaction.as_ref().map(|transaction| transaction.queued.len()),
            queued_bytes: self.queued_bytes(),
            watched: self.watched.len(),
            is_monitor: self.is_monitor,
            ..last
        }
    }

    #[inline]
    pub fn queued_bytes(&self) -> usize {
        self.transaction.as_ref().map_or(0, |transaction| transaction.bytes)
    }

    pub fn unwatch(&mut self, node: &Node) {
        for (db, key) in std::mem::take(&mut self.watched) {
            node.watches.remove(db, &key, self.client.id);
        }
        self.client.watch_broken.store(false, Ordering::SeqCst);
    }

    /// A transaction must not commit without a refused command, and ends with a refused `EXEC`.
    pub fn note_refused(&mut self, node: &Node, row: Option<&Row>) {
        if row.is_some_and(|row| row.flags.contains(Flags::EXEC)) {
            self.discard(node);
        } else if let Some(transaction) = &mut self.transaction {
            transaction.aborted = true;
        }
    }

    pub fn discard(&mut self, node: &Node) {
        self.transaction = None;
        self.unwatch(node);
    }

    pub fn stop_tracking(&mut self, node: &Node) {
        self.caching_given = false;
        if self.tracking.take().is_some() {
            node.tracking.stop(self.client.id);
        }
    }

    /// Takes the client out of all that it has joined.
    pub fn withdraw(&mut self, node: &Node) {
        self.discard(node);
        self.stop_tracking(node);
        for topic in Topic::ALL {
            for name in std::mem::take(&mut self.subscriptions[topic as usize]) {
                node.channels.unsubscribe(topic, &name, self.client.id);
            }
        }
        if std::mem::take(&mut self.is_monitor) {
            node.monitors.set(&self.client, false);
        }
    }
}
