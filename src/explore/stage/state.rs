//! What a stage has from the start of its run to the end.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::audit::Connection;
use crate::explore::point::TestName;
use crate::explore::request::Request;
use crate::explore::staging::{Patience, Staging};
use crate::explore::trace::Trace;
use crate::explore::trial::Trial;
use crate::yard::Yard;

/// Real time, since any moment.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

pub struct Stage {
    pub(super) clock: Clock,
    /// Taken with shards and the auditor held, so nothing is done to a yard while it is.
    pub(super) state: Mutex<State>,
    /// Held while acting, so that a Redlock attempt on one node waits until the rival has them all.
    pub(super) acting: Mutex<()>,
}

#[derive(Default)]
pub struct State {
    pub(super) trace: Trace,
    pub(super) entries: usize,
    pub(super) connections: HashMap<Connection, ConnectionState>,
    pub(super) stagings: HashMap<TestName, Staging>,
    pub(super) busy_until: Duration,
}

#[derive(Default)]
pub struct ConnectionState {
    /// The latest, which is the one that its steps belong to.
    pub request: Arc<Request>,
    pub(super) queued: Vec<Request>,
    pub(super) is_watching: bool,
}

impl Stage {
    /// Each trial is in a test of its own.
    pub fn new(trials: Vec<Trial>, patience: Patience, clock: Clock) -> Arc<Self> {
        let staging = |trial: Trial| (trial.point.test.clone(), Staging::new(trial, patience));
        let stagings = trials.into_iter().map(staging).collect();
        let state = State { stagings, busy_until: clock(), ..State::default() };
        Arc::new(Self { clock, state: Mutex::new(state), acting: Mutex::default() })
    }

    /// Before any client connects. The yard is a server's first, and is audited.
    pub fn attach(self: &Arc<Self>, yard: &Yard) {
        yard.shared.auditor.iter().for_each(|auditor| auditor.set_observer(self.clone()));
        yard.set_interceptor(self.clone());
    }

    pub fn finish(&self) -> (Trace, HashMap<TestName, Staging>) {
        let state = std::mem::take(&mut *self.state.lock());
        (state.trace, state.stagings)
    }
}
