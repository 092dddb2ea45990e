//! What is kept of the run, for timelines and for the stories of findings.

mod journal;
mod record;
mod site;
mod store;
mod transcript;

pub use record::{Entry, FaultRecord, Kept, Record, RecordKind, Texts};
pub use site::Site;
pub use store::History;
pub use transcript::{Answer, HIDDEN, SpeltStep, Transcript, Visibility, WORD_BYTES_MAX};
