//! One server's shared state. Knows no sockets and no commands.
//!
//! The registries here (waiters, watches, channels, tracking) each have locks of their own,
//! which may be taken with shards held and never the other way round.

pub mod acl;
pub mod audit;
pub mod channels;
pub mod clients;
pub mod control;
pub mod interest;
pub mod key_effect;
mod keymap;
pub mod monitors;
mod notifications;
mod observer;
mod registry;
pub mod running;
pub mod sender;
pub mod slow_log;
pub mod stalled;
pub mod stats;
pub mod time_unit;
pub mod topology;
pub mod tracking;
pub mod unsupported;
pub mod waiters;
pub mod watches;

use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::RwLock;

use crate::clock::{self, Clock, RealTime};
use crate::config::Config;
use crate::script;
use crate::store::{Keyspace, ShardSet, Store};
use interest::{Interest, Interests};

/// What a node is given by the yard that it stands in.
pub struct NodeOptions {
    pub number: usize,
    pub config: Arc<Config>,
    pub users: acl::UserMap,
    pub real_time: RealTime,
    pub audit: Option<Arc<dyn audit::AuditSink>>,
    pub unsupported: Arc<unsupported::UnsupportedCommands>,
    pub fences: Arc<Fences>,
    /// How many rows the command table has.
    pub command_count: usize,
    /// Called by a script that runs long, so that other work moves to another thread.
    pub lend_worker: fn(),
}

pub struct Node {
    pub number: usize,
    pub run_id: String,
    pub started: Instant,
    pub clock: Clock,
    pub store: Store,
    pub interests: Interests,
    pub clients: clients::Clients,
    pub users: acl::Users,
    pub denials: acl::DenialLog,
    pub slow_log: slow_log::SlowLog,
    pub scripts: script::Cache,
    pub functions: script::Functions,
    pub running: running::RunningScripts,
    pub waiters: waiters::Waiters,
    pub watches: watches::Watches,
    pub channels: Arc<channels::Channels>,
    pub tracking: tracking::Tracking,
    pub monitors: monitors::Monitors,
    pub stalled: Arc<stalled::StalledRequests>,
    pub stats: stats::Stats,
    /// How many tests `YARD.RESET` has ended.
    pub resets: stats::Counter,
    pub fences: Arc<Fences>,
    pub lend_worker: fn(),
    /// Set once its ports are known, before any client connects.
    pub topology: OnceLock<topology::Topology>,
    /// The keys as the replica has them, while it lags.
    pub lagged: RwLock<Option<Arc<Store>>>,
    pub audit: Option<Arc<dyn audit::AuditSink>>,
    pub unsupported: Arc<unsupported::UnsupportedCommands>,
    config: topology::LiveConfig,
    config_version: AtomicU64,
}

impl Node {
    pub fn new(options: NodeOptions) -> Self {
        let interests = Interests::default();
        interests.set(Interest::AUDIT, options.audit.is_some());
        set_interests(&interests, &options.config);
        let stalled = Arc::new(stalled::StalledRequests::new(interests.clone()));
        Self {
            number: options.number,
            run_id: topology::random_id(),
            started: Instant::now(),
            clock: Clock::new(options.real_time),
            store: Store::default(),
            clients: Default::default(),
            users: acl::Users::new(options.users),
            denials: Default::default(),
            slow_log: Default::default(),
            scripts: Default::default(),
            functions: Default::default(),
            running: running::RunningScripts::new(interests.clone(), stalled.clone()),
            waiters: waiters::Waiters::new(interests.clone()),
            watches: watches::Watches::new(interests.clone()),
            channels: Default::default(),
            tracking: tracking::Tracking::new(interests.clone(), options.config.tracked_keys_max),
            monitors: monitors::Monitors::new(interests.clone()),
            stalled,
            interests,
            stats: stats::Stats::new(options.command_count),
            resets: Default::default(),
            fences: options.fences,
            lend_worker: options.lend_worker,
            topology: OnceLock::new(),
            lagged: RwLock::new(None),
            audit: options.audit,
            unsupported: options.unsupported,
            config: Arc::new(RwLock::new(options.config)),
            config_version: AtomicU64::new(0),
        }
    }

    /// Takes shards, or gives `None` if one is taken while a script runs long. The caller then
    /// waits among the stalled requests, with no thread blocked.
    #[inline(always)]
    pub fn lock(&self, shards: ShardSet) -> Option<Keyspace<'_>> {
        let mut keys = self.lock_for_request(shards)?;
        keys.now = self.clock.now();
        Some(keys)
    }

    /// As `lock`, for a caller that has had the clock catch up since its request arrived.
    #[inline(always)]
    pub fn lock_for_request(&self, shards: ShardSet) -> Option<Keyspace<'_>> {
        self.lock_own_or(None, shards)
    }

    /// As `lock_for_request`, but in a lagging replica's store if it is given one.
    #[inline(always)]
    pub fn lock_own_or<'s>(
        &'s self,
        lagged: Option<&'s Store>,
        shards: ShardSet,
    ) -> Option<Keyspace<'s>> {
        let observer = lagged.is_none().then_some(self as _);
        // Serving a waiter on several shards needs them all.
        let needs_all = || self.interests.any(Interest::WIDE_WAITERS);
        let store = lagged.unwrap_or(&self.store);
        store.lock(shards, &self.clock, observer, needs_all, || self.has_slow_script())
    }

    /// While paused it answers nothing and sends no push.
    pub fn set_paused(&self, paused: bool) {
        if self.interests.any(Interest::NODE_PAUSED) != paused {
            self.interests.set(Interest::NODE_PAUSED, paused);
            self.clients.all().iter().for_each(|client| client.wake());
        }
    }

    pub fn has_slow_script(&self) -> bool {
        self.interests.any(Interest::SLOW_SCRIPT)
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    pub fn live_config(&self) -> topology::LiveConfig {
        self.config.clone()
    }

    /// Changes whenever `config` or a user does, so that a connection can keep a copy.
    #[inline]
    pub fn config_version(&self) -> u64 {
        self.config_version.load(Ordering::Acquire)
    }

    /// Applies all of `change`, or none of it.
    pub fn reconfigure<E>(
        &self,
        change: impl FnOnce(&mut Config) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut current = self.config.write();
        let mut config = Config::clone(&current);
        change(&mut config)?;
        set_interests(&self.interests, &config);
        self.tracking.set_keys_max(config.tracked_keys_max);
        if config.password != current.password {
            self.users.change(|users| {
                let default = users.get_mut(acl::DEFAULT_USER).expect("it cannot be deleted");
                Arc::make_mut(default).require_password(&config.password);
            });
        }
        let timeout_changed = config.idle_timeout != current.idle_timeout;
        *current = Arc::new(config);
        self.config_version.fetch_add(1, Ordering::Release);
        drop(current);
        if timeout_changed {
            self.clients.all().iter().for_each(|client| client.wake());
        }
        Ok(())
    }

    /// Changes the users, then closes the clients of those that are gone, and the clients that
    /// listen to a channel that they no longer may.
    pub fn change_users<T>(&self, change: impl FnOnce(&mut acl::UserMap) -> T) -> T {
        let result = self.users.change(change);
        self.config_version.fetch_add(1, Ordering::SeqCst);
        let user_of = |client: &clients::ClientHandle| self.users.get(&client.user_name());
        let clients = self.clients.all();
        clients.iter().filter(|client| user_of(client).is_none()).for_each(|client| client.close());
        for (topic, name, client) in self.channels.subscriptions() {
            let is_pattern = topic == channels::Topic::Pattern;
            if !user_of(&client).is_some_and(|user| user.may_listen_to(&name, is_pattern)) {
                client.close();
            }
        }
        result
    }

    pub fn topology(&self) -> &topology::Topology {
        self.topology.get().unwrap_or(&topology::Topology::Standalone)
    }

    /// What `maxmemory` is held against: the node itself, its keys, scripts and functions.
    pub fn used_bytes(&self) -> usize {
        size_of::<Self>() + self.store.used_bytes() + self.script_bytes()
    }

    pub fn script_bytes(&self) -> usize {
        self.scripts.heap_bytes() + self.functions.heap_bytes()
    }

    /// The most that `used_bytes` has been seen to be, now included. Call it before memory is freed
    /// in bulk: to follow every write would cost each a shared counter.
    pub fn note_peak_bytes(&self) -> usize {
        let used = self.used_bytes();
        self.stats.peak_bytes.raise_to(used as u64) as usize
    }

    #[inline]
    pub fn is_full(&self, config: &Config) -> bool {
        config.max_memory_bytes != 0 && self.used_bytes() > config.max_memory_bytes
    }
}

fn set_interests(interests: &Interests, config: &Config) {
    /// No command that takes constant time needs a millisecond.
    const QUICK_MICROS: Range<i64> = 0..1000;
    interests.set(Interest::NOTIFY, !config.keyspace_events.is_empty());
    interests.set(Interest::TIMING_ALL, QUICK_MICROS.contains(&config.slow_log.threshold_micros));
}

/// The source of fencing numbers, shared by all nodes of a server.
#[derive(Default)]
pub struct Fences(AtomicI64);

impl Fences {
    /// Follows the system's clock, so that a restart needs no disk to go on rising.
    pub fn next(&self) -> i64 {
        self.0.fetch_max(clock::system_micros() - 1, Ordering::Relaxed);
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }
}
