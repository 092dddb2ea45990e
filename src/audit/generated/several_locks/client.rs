//! A program's Redis client: the commands for each operation, and the connections that carry them.

use fastrand::Rng;

use super::program::{Form, Program};
use crate::audit::generated::scripts::{ENTER, LEAVE_UNMARKED, RELEASE, RENEW, STAY};
use crate::audit::generated::server::{Connections, POOL_SIZE, Server};

pub const LEASE_MS: i64 = 30_000;
const LEASE: &str = "30000";
const FIELD: &str = "amount";
/// Each process has so many numbers for its connections of one purpose.
const CONNECTIONS_MAX: usize = 16;

#[derive(Clone, Copy)]
pub enum Purpose {
    Locks,
    Data,
    /// A subscription, a `WATCH` or a retry, which even a multiplexed client gives its own connection.
    Apart,
}

pub struct Client<'a> {
    program: &'a Program,
    pub server: &'a mut Server,
    rng: Rng,
    /// The one that is calling.
    pub worker: usize,
    /// The connection of the latest command.
    pub latest: usize,
}

impl<'a> Client<'a> {
    pub fn new(program: &'a Program, server: &'a mut Server, rng: Rng) -> Self {
        Self { program, server, rng, worker: 0, latest: 0 }
    }

    /// The test is the worker after the last, and a process of its own.
    pub fn process(&self) -> usize {
        let Program { workers, processes, .. } = *self.program;
        if self.worker == workers { processes } else { self.worker % processes }
    }

    pub fn send(&mut self, purpose: Purpose, words: &[&str]) -> Option<String> {
        let group = match purpose {
            Purpose::Data if !self.program.has_data_connections => Purpose::Locks,
            _ => purpose,
        };
        let number = match (purpose, self.program.connections) {
            (Purpose::Apart, _) | (_, Connections::OneEach) => self.worker,
            (_, Connections::Pool) => self.rng.usize(..POOL_SIZE),
            (_, Connections::Multiplexed) => 0,
        };
        self.latest = (3 * self.process() + group as usize) * CONNECTIONS_MAX + number;
        self.server.send(0, self.latest, words)
    }

    /// Gives what the release must bear, if the lock is granted.
    pub fn take(&mut self, lock: &str, token: &str, lease_ms: i64) -> Option<String> {
        let lease = &lease_ms.to_string();
        let words: &[&str] = match self.program.form {
            Form::String => &["SET", lock, token, "NX", "PX", lease],
            Form::Hash => &["EVAL", ENTER, "1", lock, token, lease],
            Form::Native => return self.send(Purpose::Locks, &["LOCK.ACQUIRE", lock, lease]),
        };
        self.send(Purpose::Locks, words).map(|_| token.into())
    }

    pub fn renew(&mut self, lock: &str, token: &str) -> bool {
        let words: &[&str] = match self.program.form {
            Form::String => &["EVAL", RENEW, "1", lock, token, LEASE],
            Form::Hash => &["EVAL", STAY, "1", lock, token, LEASE],
            Form::Native => &["LOCK.EXTEND", lock, token, LEASE],
        };
        self.send(Purpose::Locks, words).is_some()
    }

    pub fn release(&mut self, lock: &str, token: &str) {
        let words: &[&str] = match self.program.form {
            Form::String => &["EVAL", RELEASE, "1", lock, token],
            Form::Hash => &["EVAL", LEAVE_UNMARKED, "1", lock, token],
            Form::Native => &["LOCK.RELEASE", lock, token],
        };
        self.send(Purpose::Locks, words);
    }

    /// `SUBSCRIBE` or `UNSUBSCRIBE`, for the news that a lock is free.
    pub fn listen(&mut self, command: &str, lock: &str) {
        self.send(Purpose::Apart, &[command, &format!("released:{{{lock}}}")]);
    }

    pub fn read(&mut self, data: &str) -> i64 {
        let words: &[&str] =
            if self.program.has_hash_data { &["HGET", data, FIELD] } else { &["GET", data] };
        self.send(Purpose::Data, words).unwrap().parse().unwrap()
    }

    pub fn write(&mut self, data: &str, value: i64, connection: Option<usize>) {
        let value = &value.to_string();
        let words: &[&str] = match self.program.has_hash_data {
            true => &["HSET", data, FIELD, value],
            false => &["SET", data, value],
        };
        match connection {
            Some(connection) => self.server.send(0, connection, words),
            None => self.send(Purpose::Data, words),
        };
    }

    pub fn increment(&mut self, data: &str) {
        let words: &[&str] = match self.program.has_hash_data {
            true => &["HINCRBY", data, FIELD, "5"],
            false => &["INCRBY", data, "5"],
        };
        self.send(Purpose::Data, words);
    }
}
