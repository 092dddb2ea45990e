//! Finds locking bugs in what a yard's clients do.
//!
//! A command falls through these rooms in order, and each uses only those before it in this list.
//!
//! | room | its job |
//! | --- | --- |
//! | `event` | the vocabulary: holds, and what can happen to a lock or its data |
//! | `recognize` | which keys are locks, what a token is, and key patterns |
//! | `history` | the records behind timelines and stories |
//! | `decode` | commands and replies to steps |
//! | `state` | steps to events: who holds what, in each yard |
//! | `findings` | folding, expectations, allowances and the baseline |
//! | `rules` | events to detections, one file per rule |
//! | `observe` | each step and what came of it, for the explorer |
//! | `report` | terminal, JSON, JUnit and the page |
//!
//! `engine` joins them. From `state` on they are behind its one mutex, which is taken with shards
//! held and never the other way round. A correct lock cycle allocates and formats nothing.

mod auditor;
mod decode;
mod engine;
mod event;
mod findings;
#[cfg(test)]
mod generated;
mod history;
mod observe;
mod recognize;
pub mod report;
mod rules;
mod state;
mod text;

pub use auditor::{Auditor, YardAudit};
pub use decode::{Outline, outline};
pub use event::{Connection, Form, Intent, TokenKind, YardId};
pub use findings::{Cause, Facts, Kind};
pub use observe::{
    FailedRequest, Grant, ObservedEvent, ObservedStep, StepObserver, Touch, TouchEffect,
};
pub use recognize::{
    Subject, is_time, shape_of, sounds_like_bookkeeping, sounds_like_cache, token_kind,
};
pub use state::InjectedFault;
pub use text::{counted, printable, shell_word, word};
