//! What all the yards of a run share, and where their events go.

use crate::audit::event::{Event, Hasher};
use crate::audit::history::History;
use crate::audit::recognize::Patterns;

pub trait EventSink {
    fn receive(&mut self, event: &Event<'_>, patterns: &mut Patterns);
}

/// What the limits have cost.
#[derive(Clone, Copy, Default)]
pub struct NotFollowed {
    pub holders: u64,
    /// Reads under a lock that were forgotten, and steps on data whose locks were not all known.
    pub data_steps: u64,
}

pub struct RunState<'a> {
    pub hasher: Hasher,
    pub patterns: &'a mut Patterns,
    pub history: &'a mut History,
    pub not_followed: &'a mut NotFollowed,
    pub sink: &'a mut dyn EventSink,
}

impl RunState<'_> {
    #[inline]
    pub fn emit(&mut self, event: &Event<'_>) {
        self.sink.receive(event, self.patterns);
    }
}
