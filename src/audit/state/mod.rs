//! Who holds what in one yard. It takes steps and gives events, and knows no rule.
//!
//! `yard` hands each key of a step to `lock`, which works out what the step did to that key's
//! holders, or else to `data`. `faults` and `ending` are what happens with no client's doing.

mod call_reads;
mod client;
mod data;
mod data_step;
mod ending;
mod faults;
mod former;
mod key;
mod lock;
mod open;
mod refused;
mod run;
mod settle;
mod surroundings;
mod unseen;
mod yard;

pub use client::ClientState;
pub use faults::InjectedFault;
pub use run::{EventSink, NotFollowed, RunState};
pub use yard::YardState;
