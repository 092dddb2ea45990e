//! One row per command. Dispatch, shard locking, transactions, scripts, cluster routing,
//! `COMMAND` and the list in the docs all read that row.
//!
//! The table describes commands and runs none. Of dispatch it knows only the type that a handler
//! takes, and it names no handler: each file of them registers itself.

mod categories;
mod flags;
mod group;
mod key_flags;
mod keys;
mod lookup;
#[cfg(test)]
mod manual;
mod resolve;
mod row;
pub mod syntax;
mod unsupported;

pub use categories::Categories;
pub use flags::Flags;
pub use group::Group;
pub use key_flags::KeyFlags;
pub use keys::Keys;
pub use lookup::{CommandFile, all_rows, find, find_by_full_name, row_count, top_rows};
pub use resolve::{resolve, unknown_command};
pub use row::{Command, Handler, Row, writes_need_an_effect};
pub use unsupported::{is_unsupported, unsupported_name};
