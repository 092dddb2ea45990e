//! The entry points for fuzzing, which the property tests share.

mod libraries;
pub mod plans;

pub use libraries::fuzz_libraries;
pub use plans::fuzz_plans;
