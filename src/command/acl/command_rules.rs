//! The rules that start with `+` or `-`.

use bstr::ByteSlice;

use super::error::Cause;
use crate::command::table::{self, Categories, Row};
use crate::node::acl::CommandSet;

/// Each new rule is compared with all the others. Only first arguments can make this many.
const RULES_MAX: usize = 4096;

/// `name` is what follows the sign.
pub fn apply(commands: &mut CommandSet, allowed: bool, name: &[u8]) -> Result<(), Cause> {
    let name = name.to_ascii_lowercase();
    if name == b"@all" {
        *commands = CommandSet { from_all: allowed, ..CommandSet::default() };
        return Ok(());
    }
    if let Some(category) = name.strip_prefix(b"@") {
        let category = Categories::named(category).ok_or(Cause::UnknownName)?;
        table::all_rows()
            .filter(|row| row.categories().contains(category))
            .for_each(|row| set_with_subcommands(commands, row, allowed));
    } else if let Some(row) = table::find_by_full_name(&name) {
        set_with_subcommands(commands, row, allowed);
    } else if table::is_unsupported(&name) {
        // A file that was written for Redis names commands that nobody can run here.
    } else if allowed {
        allow_first_argument(commands, &name)?;
    } else {
        return Err(Cause::UnknownName);
    }
    remember(commands, allowed, &name)
}

fn set_with_subcommands(commands: &mut CommandSet, row: &Row, allowed: bool) {
    std::iter::once(row).chain(&row.subcommands).for_each(|row| commands.set(row.id, allowed));
}

/// As in `+select|0`.
fn allow_first_argument(commands: &mut CommandSet, name: &[u8]) -> Result<(), Cause> {
    let (command, argument) = name.rsplit_once_str("|").ok_or(Cause::UnknownName)?;
    let row = table::find_by_full_name(command).ok_or(Cause::UnknownName)?;
    if row.name.contains('|') {
        return Err(Cause::ArgumentOfSubcommand);
    }
    if argument.is_empty() {
        return Err(Cause::Syntax);
    }
    if !row.subcommands.is_empty() {
        return Err(Cause::UnknownName);
    }
    commands.first_arguments.entry(row.id).or_default().insert(argument.into());
    Ok(())
}

/// Drops the earlier rules that this one overrides: those about the same name or its subcommands.
fn remember(commands: &mut CommandSet, allowed: bool, name: &[u8]) -> Result<(), Cause> {
    commands.rules.retain(|rule| !matches!(rule[1..].strip_prefix(name), Some([] | [b'|', ..])));
    if commands.rules.len() == RULES_MAX {
        return Err(Cause::TooManyRules(RULES_MAX));
    }
    commands.rules.push([if allowed { b"+" } else { b"-" }, name].concat());
    Ok(())
}
