//! A key that is followed as a lock: those who hold it, and those who lost it and may come back.

use smallvec::SmallVec;

use crate::audit::event::{
    Caller, Connection, Event, EventId, Form, Hold, KeyId, PatternId, Refusals, TestId, Text,
    TokenId, What,
};
use crate::audit::history::Record;

#[derive(Debug, Default)]
pub struct LockKey {
    pub id: KeyId,
    pub name: Text,
    pub db: usize,
    pub pattern: PatternId,
    pub form: Form,
    /// For a field, its hash.
    pub parent: Option<KeyId>,
    /// The test on whose timeline it is. That is the one in which its oldest open hold began.
    pub test: TestId,
    /// Oldest first.
    pub holds: Vec<Hold>,
    /// Those of its holds that are among the yard's open ones.
    pub listed: SmallVec<[EventId; 1]>,
    pub last_event: EventId,
    /// The latest read of the owner in a step of its own, which `WATCH` may guard.
    pub last_read: EventId,
    pub last_refused: Option<(TokenId, Connection)>,
    /// Kept while it is in doubt whether this is a lock.
    pub last_hold: Option<ContendedHold>,
}

/// The last hold of a key, and who was refused during it.
#[derive(Clone, Debug)]
pub struct ContendedHold {
    pub refusals: Refusals,
    pub taker: Connection,
    pub token: TokenId,
}

impl ContendedHold {
    /// A value that is read again and again is a cache's.
    pub fn of(hold: &Hold) -> Option<Self> {
        let is_contended = hold.refusals.count > 0 && hold.reads <= 1;
        let (taker, token) = (hold.taker(), hold.token);
        is_contended.then(|| Self { refusals: hold.refusals.clone(), taker, token })
    }
}

impl LockKey {
    pub fn is_idle(&self) -> bool {
        self.holds.is_empty() && self.last_hold.is_none()
    }

    /// A record of something on this key, with nothing yet said of what.
    #[inline]
    pub fn record(&self, id: EventId, at_ms: i64, connection: Connection) -> Record {
        Record {
            id,
            at_ms,
            key: self.id,
            pattern: self.pattern,
            test: self.test,
            db: self.db as u32,
            connection,
            form: self.form,
            quorum: 1,
            ..Record::default()
        }
    }

    /// An event of the step that `record` is of.
    #[inline]
    pub fn event<'a>(
        &'a self,
        record: &Record,
        test: TestId,
        (client_name, caller): (&'a [u8], Caller),
        what: What<'a>,
    ) -> Event<'a> {
        Event {
            id: record.id,
            at_ms: record.at_ms,
            test,
            connection: record.connection,
            caller,
            client_name,
            form: self.form,
            key: self.id,
            key_name: &self.name,
            pattern: self.pattern,
            what,
        }
    }
}
