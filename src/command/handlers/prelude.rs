//! What nearly every file of commands needs.

pub use super::shared::help::help_row;
pub use crate::command::args;
pub use crate::command::dispatch::Call;
pub use crate::command::error::{CommandResult, Error};
pub(crate) use crate::command::table::register;
pub use crate::command::table::{Command, Flags, Group, Handler, Keys};
pub use crate::node::key_effect::{KeyEffect, TimeUnit};
