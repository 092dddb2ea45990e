//! What an audit found. `model` is the JSON report, and every other format is made from it.

mod build;
mod explanation;
mod explored;
mod file;
mod finding;
mod html;
mod junit;
mod lines;
mod model;
mod privacy;
mod provoked;
mod replay;
mod snapshot;
mod summary;
mod terminal;
mod timeline;
mod unseen;
mod whole;

pub(super) use explanation::TestFailures;
pub use explored::{Explored, TrialOutcome};
pub(super) use file::Destination;
pub use model::{AuditOutcome, CommandEnd, Finding, Provocation, Refused, Traffic};
pub use provoked::{PortableFinding, Provoked};
pub(super) use snapshot::Snapshot;
pub use summary::refusals_sentence;
pub use terminal::AfterTests;
pub use unseen::Unseen;
pub use whole::Report;
