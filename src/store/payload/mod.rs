//! What `DUMP` answers and `RESTORE` takes. Users keep payloads, so the format is kept for good:
//! `docs/dump.md` describes it, and `tests/corpus/payloads` has one of each type.

mod envelope;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod libraries;
mod refusal;
mod stream;
mod value;

#[cfg(any(test, fuzzing))]
pub use fuzz::fuzz;
pub use libraries::{dump_libraries, restore_libraries};
pub use refusal::Refusal;
pub use value::{dump, restore};
