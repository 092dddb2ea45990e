//! What one step on one key does to that key's holders, and which events that is.
//!
//! `transition` has what the others share. `apply` chooses among `take`, `refuse`, `inspect` and
//! `modify`, which finds whose write it was and goes on to `release`, `renew` or `late`.
//! `staging` and `threads` have what a companion adds: the test's own doing, and whose thread it was.

mod apply;
mod evidence;
mod inspect;
mod late;
mod method;
mod modify;
mod refuse;
mod release;
mod renew;
mod staging;
mod take;
mod threads;
mod transition;

pub use late::late_return;
pub use method::{EarlierReads, KeyStep, take_method};
pub use transition::Transition;
