//! Who holds what in one yard. It takes steps and gives events, and knows no rule.
//!
//! `yard` hands each key of a step to `lock`, which works out what the step did to that key's
//! holders, or else to `data`. `faults` and `ending` are what happens with no client's doing.

mod client;
mod context;
mod data;
mod ending;
mod faults;
mod former;
mod key;
mod lock;
mod open;
mod settle;
mod surroundings;
mod yard;

pub use client::ClientState;
pub use context::{Context, EventSink, NotFollowed};
pub use faults::InjectedFault;
pub use yard::YardState;
