//! The scripts that have run long enough to be in others' way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use parking_lot::Mutex;

use super::interest::{Interest, Interests};
use super::stalled::StalledRequests;
use crate::resp::OwnedArgs;

#[derive(Default)]
struct State {
    wrote: bool,
    killed: bool,
    busy: bool,
    /// `None` for a script of `EVAL`.
    function: Option<Arc<RunningFunction>>,
}

pub struct RunningFunction {
    pub name: Vec<u8>,
    pub request: OwnedArgs,
    pub since: Instant,
}

/// Each has its own command to kill it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Script,
    Function,
}

impl State {
    fn kind(&self) -> Kind {
        if self.function.is_some() { Kind::Function } else { Kind::Script }
    }
}

pub struct RunningScripts {
    interests: Interests,
    stalled: Arc<StalledRequests>,
    /// By the id of the client that runs it.
    scripts: Mutex<Vec<(u64, State)>>,
    /// The node is going down, so even a script that has written must end.
    halted: AtomicBool,
}

pub enum KillRefusal {
    NotBusy,
    HasWritten,
    OtherKind,
}

impl RunningScripts {
    pub fn new(interests: Interests, stalled: Arc<StalledRequests>) -> Self {
        Self { interests, stalled, scripts: Mutex::default(), halted: false.into() }
    }

    pub fn enter(
        &self,
        client_id: u64,
        wrote: bool,
        function: Option<RunningFunction>,
    ) -> SlowScript<'_> {
        let function = function.map(Arc::new);
        self.update(|scripts| {
            scripts.push((client_id, State { wrote, function, ..State::default() }))
        });
        SlowScript { running: self, client_id }
    }

    /// Kills those that have not written: half of a script must never be left behind.
    pub fn kill(&self, kind: Kind) -> Result<(), KillRefusal> {
        let mut scripts = self.scripts.lock();
        let mut outcome =
            Err(if scripts.is_empty() { KillRefusal::NotBusy } else { KillRefusal::HasWritten });
        for (_, state) in scripts.iter_mut().filter(|(_, state)| !state.wrote) {
            if state.kind() == kind {
                (state.killed, state.busy, outcome) = (true, false, Ok(()));
            } else if outcome.is_err() {
                outcome = Err(KillRefusal::OtherKind);
            }
        }
        // Whoever was told OK must not be told BUSY next.
        self.publish(&scripts);
        outcome
    }

    /// A function holds every shard, so there is one at most.
    pub fn function(&self) -> Option<Arc<RunningFunction>> {
        self.scripts.lock().iter().find_map(|(_, state)| state.function.clone())
    }

    pub fn set_halted(&self, halted: bool) {
        self.halted.store(halted, SeqCst);
    }

    pub fn is_halted(&self) -> bool {
        self.halted.load(SeqCst)
    }

    fn update(&self, change: impl FnOnce(&mut Vec<(u64, State)>)) {
        let mut scripts = self.scripts.lock();
        change(&mut scripts);
        self.publish(&scripts);
    }

    fn publish(&self, scripts: &[(u64, State)]) {
        self.interests.set(Interest::SLOW_SCRIPT, !scripts.is_empty());
        self.interests.set(Interest::BUSY, scripts.iter().any(|(_, state)| state.busy));
        self.stalled.retry_all();
    }
}

/// A script's place in the list, until it is dropped.
pub struct SlowScript<'a> {
    running: &'a RunningScripts,
    client_id: u64,
}

impl SlowScript<'_> {
    /// Whether it has been killed. If not and `writes`, it no longer can be.
    pub fn check(&self, writes: bool) -> bool {
        let mut scripts = self.running.scripts.lock();
        let state = self.state(&mut scripts);
        state.wrote |= writes && !state.killed;
        state.killed || self.running.halted.load(SeqCst)
    }

    pub fn mark_busy(&self) {
        self.running.update(|scripts| {
            let state = self.state(scripts);
            state.busy = !state.killed;
        });
    }

    fn state<'s>(&self, scripts: &'s mut [(u64, State)]) -> &'s mut State {
        &mut scripts
            .iter_mut()
            .find(|(id, _)| *id == self.client_id)
            .expect("listed until dropped")
            .1
    }
}

impl Drop for SlowScript<'_> {
    fn drop(&mut self) {
        self.running.update(|scripts| scripts.retain(|(id, _)| *id != self.client_id));
    }
}
