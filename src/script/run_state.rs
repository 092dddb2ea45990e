//! All that lasts for one run of a script. What a script may change lives here, not in the VM,
//! so the next script finds no trace of it.

use std::cell::{Cell, RefCell};

use super::host::Host;
use super::json_settings::JsonSettings;
use crate::resp::Reply;

/// Instructions, or work that takes as long, between two questions to the host.
const WORK_BETWEEN_CHECKS: usize = 100_000;

/// A place in a script.
#[derive(Clone, Debug)]
pub struct Location {
    pub chunk: Vec<u8>,
    pub line: i32,
}

pub struct RunState<'a> {
    /// `None` while the VM only compiles.
    host: Option<RefCell<&'a mut dyn Host>>,
    /// Where commands answer. Its protocol is what `redis.setresp` chose.
    pub scratch: RefCell<&'a mut Reply>,
    work: Cell<usize>,
    killed: Cell<bool>,
    /// Where the error that ended the script was raised.
    pub failed_at: Cell<Option<Location>>,
    pub random_state: Cell<Option<u64>>,
    pub json_settings: Cell<JsonSettings>,
    pub touched_collector: Cell<bool>,
}

impl<'a> RunState<'a> {
    pub fn new(host: Option<&'a mut dyn Host>, scratch: &'a mut Reply) -> Self {
        Self {
            host: host.map(RefCell::new),
            scratch: RefCell::new(scratch),
            work: Cell::new(0),
            killed: Cell::new(false),
            failed_at: Cell::new(None),
            random_state: Cell::new(None),
            json_settings: Cell::default(),
            touched_collector: Cell::new(false),
        }
    }

    pub fn with_host<T>(&self, act: impl FnOnce(&mut dyn Host) -> T) -> T {
        act(*self.host.as_ref().expect("only a script calls the host").borrow_mut())
    }

    /// Counts work done, and answers whether the script must end.
    #[inline]
    pub fn spend(&self, work: usize) -> bool {
        self.work.set(self.work.get() + work);
        if self.work.get() >= WORK_BETWEEN_CHECKS && !self.is_killed() {
            self.work.set(0);
            self.killed.set(self.host.as_ref().is_some_and(|host| host.borrow_mut().is_killed()));
        }
        self.is_killed()
    }

    pub fn is_killed(&self) -> bool {
        self.killed.get()
    }
}
