//! What `ACL LOG` shows.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// An attempt is counted with an equal one among this many of the newest, within this time.
const GROUPED_ENTRIES: usize = 10;
const GROUPED_MS: i64 = 60_000;
/// A client that has not logged in chooses the user name, so only this much of any name is kept.
const NAME_BYTES_MAX: usize = 4096;

/// Where several selectors deny a request, the reason that comes last here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
    Certificate,
}

impl Reason {
    pub const ALL: [Self; 5] =
        [Self::Auth, Self::Command, Self::Key, Self::Channel, Self::Certificate];

    /// As `ACL LOG` spells it, and as `INFO` does.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Auth => ("auth", "auth"),
            Self::Command => ("command", "cmd"),
            Self::Key => ("key", "key"),
            Self::Channel => ("channel", "channel"),
            Self::Certificate => ("tls-cert", "tls_cert"),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct DeniedAttempt {
    pub reason: Reason,
    /// `toplevel`, `multi` or `lua`.
    pub context: &'static str,
    /// The command, key or channel.
    pub object: Vec<u8>,
    pub user: Vec<u8>,
}

#[derive(Clone)]
pub struct Entry {
    pub id: usize,
    pub attempt: DeniedAttempt,
    pub count: usize,
    /// The line of `CLIENT INFO` for the last client that made it.
    pub client: String,
    pub created_ms: i64,
    pub updated_ms: i64,
}

#[derive(Default)]
struct State {
    /// Newest first.
    entries: VecDeque<Entry>,
    next_id: usize,
}

#[derive(Default)]
pub struct DenialLog(Mutex<State>);

impl DenialLog {
    pub fn add(&self, mut attempt: DeniedAttempt, client: String, now_ms: i64, most: usize) {
        for name in [&mut attempt.object, &mut attempt.user] {
            name.truncate(NAME_BYTES_MAX);
            name.shrink_to_fit();
        }
        let State { entries, next_id } = &mut *self.0.lock();
        let equal = entries.iter().take(GROUPED_ENTRIES).position(|entry| {
            entry.attempt == attempt && (now_ms - entry.updated_ms).abs() <= GROUPED_MS
        });
        let entry = match equal.and_then(|at| entries.remove(at)) {
            Some(entry) => Entry { count: entry.count + 1, client, updated_ms: now_ms, ..entry },
            None => {
                let id = std::mem::replace(next_id, *next_id + 1);
                Entry { id, attempt, count: 1, client, created_ms: now_ms, updated_ms: now_ms }
            }
        };
        entries.push_front(entry);
        entries.truncate(most);
    }

    pub fn newest(&self, count: usize) -> Vec<Entry> {
        self.0.lock().entries.iter().take(count).cloned().collect()
    }

    pub fn clear(&self) {
        self.0.lock().entries.clear();
    }
}
