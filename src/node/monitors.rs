//! The clients that have sent `MONITOR`.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::clients::{ClientHandle, Mail};
use super::interest::{Interest, Interests};

pub struct Monitors {
    interests: Interests,
    clients: Mutex<Vec<Arc<ClientHandle>>>,
}

impl Monitors {
    pub fn new(interests: Interests) -> Self {
        Self { interests, clients: Mutex::default() }
    }

    pub fn set(&self, client: &Arc<ClientHandle>, monitoring: bool) {
        let mut clients = self.clients.lock();
        clients.retain(|other| other.id != client.id);
        clients.extend(monitoring.then(|| client.clone()));
        self.interests.set(Interest::MONITORS, !clients.is_empty());
    }

    pub fn feed(&self, micros: i64, db: usize, source: &str, args: &[&[u8]]) {
        let line = Bytes::from(line(micros, db, source, args));
        self.clients.lock().iter().for_each(|client| client.post(Mail::Push(line.clone())));
    }
}

pub fn line(micros: i64, db: usize, source: &str, args: &[&[u8]]) -> Vec<u8> {
    let mut line =
        format!("+{}.{:06} [{db} {source}]", micros / 1_000_000, micros % 1_000_000).into_bytes();
    for arg in args {
        line.extend(b" \"");
        arg.iter().for_each(|byte| escape(*byte, &mut line));
        line.push(b'"');
    }
    line.extend(b"\r\n");
    line
}

/// Redis's spelling, which clients parse: it is Rust's but for these three.
fn escape(byte: u8, line: &mut Vec<u8>) {
    let written = match byte {
        b'\'' => write!(line, "'"),
        7 => write!(line, "\\a"),
        8 => write!(line, "\\b"),
        _ => write!(line, "{}", byte.escape_ascii()),
    };
    written.expect("a vector takes any write");
}
