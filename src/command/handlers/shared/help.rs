//! The `HELP` subcommand, which every parent has.

use crate::command::dispatch::Call;
use crate::command::error::CommandResult;
use crate::command::table::{self, Command, Flags, Keys};

/// The `parent|help` row, which lists its siblings.
pub const fn help_row(name: &'static str) -> Command {
    Command::new(name, 2, Flags::NONE, Keys::NONE, help).doc("", "Lists the subcommands.")
}

fn help(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let parent = table::find(call.row.first_word().as_bytes()).expect("a subcommand has a parent");
    call.reply.array(1 + 2 * parent.subcommands.len());
    call.reply.status(format!(
        "{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
        parent.title()
    ));
    for row in &parent.subcommands {
        call.reply
            .status(format!("{} {}", &row.title()[parent.name.len() + 1..], row.syntax).trim_end());
        call.reply.status(format!("    {}", row.summary));
    }
    Ok(())
}
