//! What nearly every file of commands needs.

pub use super::shared::help::help_row;
pub use crate::command::args;
pub use crate::command::dispatch::Call;
pub use crate::command::error::{CommandResult, Error};
pub use crate::command::table::{Categories, Command, Flags, Group, Handler, KeyFlags, Keys};
pub use crate::node::key_effect::KeyEffect;
pub use crate::node::time_unit::TimeUnit;

/// Puts a file's rows in the table. A subcommand comes after its parent: in the same file, or in
/// one whose name sorts later.
macro_rules! register {
    ($group:expr, $commands:expr) => {
        inventory::submit! {
            $crate::command::table::CommandFile {
                module: module_path!(),
                group: $group,
                commands: const { $crate::command::table::writes_need_an_effect($commands) },
            }
        }
    };
}
pub(crate) use register;
