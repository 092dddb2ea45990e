//! A node's users and what each may do, and the log of what was denied.
//!
//! Rules name commands, so they are read in `command::acl`. Here a command is its row's id.

mod log;
mod selector;
mod user;
mod users;

pub use log::{DenialLog, DeniedAttempt, Reason};
pub use selector::{CommandSet, KeyPermission, Patterns, Selector};
pub use user::{DEFAULT_USER, User, hash_password};
pub use users::{UserMap, Users};
