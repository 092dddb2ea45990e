//! From the words of a request to its row, or to the error for a name that has none.

use super::lookup::find;
use super::row::Row;
use super::unsupported;
use crate::command::error::{Error, QUOTED_BYTES_MAX, cut};

/// The row for a request, down to its subcommand. The arity is not yet checked.
#[inline(always)]
pub fn resolve(args: &[&[u8]]) -> Result<&'static Row, Error> {
    let row = find(args[0]).ok_or_else(|| unknown_command(args))?;
    match args.get(1) {
        Some(word) if !row.subcommands.is_empty() => row.subcommand(word).ok_or_else(|| {
            let help = format!("'. Try {} HELP.", row.title());
            unsupported::subcommand(row, word)
                .unwrap_or_else(|| Error::quoting("ERR unknown subcommand '", word, &help))
        }),
        _ => Ok(row),
    }
}

#[cold]
pub fn unknown_command(args: &[&[u8]]) -> Error {
    if let Some(error) = unsupported::command(args[0]) {
        return error;
    }
    let mut quoted = Vec::new();
    for arg in &args[1..] {
        let Some(room @ 1..) = QUOTED_BYTES_MAX.checked_sub(quoted.len()) else { break };
        quoted.extend([b"'", cut(arg, room), b"' "].concat());
    }
    let lead: &[u8] = if quoted.is_empty() { b"'" } else { b"', with args beginning with: " };
    [b"ERR unknown command '", cut(args[0], QUOTED_BYTES_MAX), lead, &quoted].concat().into()
}
