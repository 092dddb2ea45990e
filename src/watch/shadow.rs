//! A node on which another server's commands are run again, at the times that its lines give.

use std::sync::Arc;

use crate::clock::{Now, RealTime};
use crate::command::acl::configured_users;
use crate::command::dispatch::session::Session;
use crate::command::dispatch::{Call, Context};
use crate::command::table::{self, Flags, Row};
use crate::config::Config;
use crate::node::audit::AuditSink;
use crate::node::clients::Origin;
use crate::node::topology::ListenerRole;
use crate::node::{Node, NodeOptions};
use crate::resp::Reply;
use crate::store::collection::Hash;
use crate::store::{Keyspace, ShardSet, shard_of};

/// Keys in later databases are never known.
pub const DATABASES_MAX: usize = 1024;
/// A line's time is read a little before or after the server's own, both when a lease is set and when
/// it is tested, and each is cut to a whole millisecond. So near a deadline, the key may be there or not.
pub const DEADLINE_MARGIN_MS: i64 = 2;
/// `SETRANGE` and `SETBIT` can make a vast string from a short line.
const STRING_BYTES_MAX: usize = 8 * 1024 * 1024;

pub struct Shadow {
    node: Node,
    session: Session,
    now: Now,
}

impl Shadow {
    /// `audit` is told of the leases that end, and of nothing else.
    pub fn new(number: usize, audit: Arc<dyn AuditSink>) -> Self {
        let config = Config {
            databases: DATABASES_MAX,
            argument_bytes_max: STRING_BYTES_MAX,
            ..Config::default()
        };
        let node = Node::new(NodeOptions {
            number,
            users: configured_users(&config).expect("the default users are valid"),
            config: Arc::new(config),
            real_time: RealTime::start(),
            audit: Some(audit),
            unsupported: Arc::default(),
            fences: Arc::default(),
            command_count: table::row_count(),
            lend_worker: || {},
        });
        node.clock.reset(true, 0);
        let origin = Origin {
            address: String::new(),
            local_address: String::new(),
            local_socket: None,
            is_loopback: true,
            is_tls: false,
            descriptor: 0,
        };
        let client = node.clients.admit(origin, 1).expect("it is the first");
        let session = Session::new(&node, client, ListenerRole::Master);
        Self { node, session, now: reading(0) }
    }

    pub fn now_ms(&self) -> i64 {
        self.now.ms
    }

    pub fn used_bytes(&self) -> usize {
        self.node.store.used_bytes()
    }

    /// Ends the leases whose deadlines are surely past. The clock does not go back.
    #[inline]
    pub fn advance_to(&mut self, micros: i64) {
        self.now = reading(micros.max(self.now.micros));
        let alarm = &self.node.store.alarm;
        if alarm.take_if_passed(self.now.passed_ms) {
            let mut keys = self.lock(0, ShardSet::ALL);
            keys.expire_due(usize::MAX);
            alarm.ring_by(keys.next_turn_ms());
        }
    }

    /// Drops every key, with no lease ending. The clock may then start anywhere.
    pub fn clear(&mut self) {
        self.lock(0, ShardSet::ALL).clear(None);
        self.now = reading(0);
    }

    /// Runs a command as a transaction would, so that it does not block.
    #[inline]
    pub fn run(&mut self, db: usize, row: &'static Row, request: &[&[u8]], reply: &mut Reply) {
        let is_wide = row.flags.contains(Flags::ALL_SHARDS);
        let shards = if is_wide { ShardSet::ALL } else { row.keys.shards(request) };
        let Self { node, session, now } = self;
        let keys = &mut lock(node, *now, db, shards);
        let context = Context { in_transaction: true, ..Context::default() };
        let mut call = Call { node, keys, session, reply, row, request, context, script: None };
        if let Err(error) = (row.handler)(&mut call, request) {
            call.reply.error(error);
        }
    }

    /// `None` for no key, and `Some(None)` for a key with no lease.
    pub fn deadline_ms(&self, db: usize, key: &[u8]) -> Option<Option<i64>> {
        self.lock_key(db, key).deadline_ms(key)
    }

    /// Whether the server may or may not have had the key, or one of its fields, at this moment.
    #[inline]
    pub fn is_near_deadline(&self, db: usize, key: &[u8]) -> bool {
        let is_near = |deadline_ms: i64| deadline_ms <= self.now.ms + DEADLINE_MARGIN_MS;
        self.node.store.alarm.deadline_ms().is_some_and(is_near) && {
            let keys = self.lock_key(db, key);
            let field = keys.read::<Hash>(key).ok().flatten().and_then(Hash::first_lease);
            let deadlines = [keys.deadline_ms(key).flatten(), field.map(|(_, at_ms)| at_ms)];
            deadlines.into_iter().flatten().any(is_near)
        }
    }

    /// Says whether the key's own lease was the one about to end.
    pub fn end_lease_now(&mut self, db: usize, key: &[u8]) -> bool {
        let mut keys = self.lock_key(db, key);
        let deadline_ms = keys.deadline_ms(key).flatten();
        deadline_ms.is_some_and(|at_ms| at_ms <= self.now.ms + DEADLINE_MARGIN_MS)
            && keys.end_lease(key)
    }

    /// What may name the key's holders: its string, or the fields of a small hash and their longer values.
    pub fn tokens(&self, db: usize, key: &[u8]) -> Vec<Vec<u8>> {
        const FIELDS_MAX: usize = 64;
        /// A shorter one is a count.
        const VALUE_BYTES_MIN: usize = 4;
        let keys = self.lock_key(db, key);
        let hash = keys.read::<Hash>(key).ok().flatten().filter(|hash| hash.len() <= FIELDS_MAX);
        let in_hash = hash.into_iter().flat_map(Hash::iter).flat_map(|(field, value)| {
            [Some(field), (value.len() >= VALUE_BYTES_MIN).then_some(value)].into_iter().flatten()
        });
        keys.string(key).ok().flatten().into_iter().chain(in_hash).map(Vec::from).collect()
    }

    pub fn remove(&mut self, db: usize, key: &[u8]) {
        self.lock_key(db, key).take(key);
    }

    /// Removes the keys that fail the test, which is given each one's database, name and size.
    pub fn retain(&mut self, mut test: impl FnMut(usize, &[u8], usize) -> bool) {
        let mut keys = self.lock(0, ShardSet::ALL);
        for db in 0..keys.db_end() {
            keys.db = db;
            let unwanted = keys.records().filter(|one| !test(db, one.key(), one.heap_bytes()));
            let unwanted: Vec<Box<[u8]>> = unwanted.map(|record| record.key().into()).collect();
            unwanted.iter().for_each(|key| _ = keys.take(key));
        }
    }

    fn lock_key(&self, db: usize, key: &[u8]) -> Keyspace<'_> {
        self.lock(db, ShardSet::one(shard_of(key)))
    }

    fn lock(&self, db: usize, shards: ShardSet) -> Keyspace<'_> {
        lock(&self.node, self.now, db, shards)
    }
}

#[inline(always)]
fn lock(node: &Node, now: Now, db: usize, shards: ShardSet) -> Keyspace<'_> {
    let mut keys = node.lock_for_request(shards).expect("no script runs on a shadow");
    (keys.now, keys.db) = (now, db);
    keys
}

/// A key outlasts its deadline by the margin, so that a command which meets it then can be told.
fn reading(micros: i64) -> Now {
    let ms = micros / 1000;
    Now { micros, ms, passed_ms: (ms - DEADLINE_MARGIN_MS - 1).max(0) }
}
