//! Reading ACL rules into users: from `ACL SETUSER`, the `user` directive and the ACL file.

mod command_rules;
mod error;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod load;
mod rules;

pub use error::RuleError;
#[cfg(any(test, fuzzing))]
pub use fuzz::fuzz;
pub use load::{configured_users, read_file, write_file};
pub use rules::{RuleReader, is_plain_word};
