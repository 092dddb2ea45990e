//! Entry ids as arguments.

use crate::command::error::Error;
use crate::store::collection::stream::StreamId;

const INVALID: Error = Error::new("ERR Invalid stream ID specified as stream command argument");
/// Redis refuses a longer id, be it all leading zeros.
const ID_BYTES_MAX: usize = 127;

/// `ms-sequence`, or `ms` for the first id of that millisecond.
pub fn exact(arg: &[u8]) -> Result<StreamId, Error> {
    with_default_sequence(arg, 0)
}

pub fn all_exact(args: &[&[u8]]) -> Result<Vec<StreamId>, Error> {
    args.iter().map(|arg| exact(arg)).collect()
}

/// The milliseconds of `ms-*`.
pub fn with_open_sequence(arg: &[u8]) -> Option<u64> {
    number(arg.strip_suffix(b"-*").filter(|_| arg.len() <= ID_BYTES_MAX)?)
}

/// As `exact`, or `-` or `+` for the least and the greatest id.
pub fn bound(arg: &[u8], default_sequence: u64) -> Result<StreamId, Error> {
    match arg {
        b"-" => Ok(StreamId::ZERO),
        b"+" => Ok(StreamId::MAX),
        _ => with_default_sequence(arg, default_sequence),
    }
}

/// The first id of a range. `(` leaves out the one that is named.
pub fn range_start(arg: &[u8]) -> Result<StreamId, Error> {
    let Some(excluded) = arg.strip_prefix(b"(") else { return bound(arg, 0) };
    exact(excluded)?.next().ok_or(Error::new("ERR invalid start ID for the interval"))
}

pub fn range_end(arg: &[u8]) -> Result<StreamId, Error> {
    let Some(excluded) = arg.strip_prefix(b"(") else { return bound(arg, u64::MAX) };
    let end = with_default_sequence(excluded, u64::MAX)?.previous();
    end.ok_or(Error::new("ERR invalid end ID for the interval"))
}

fn with_default_sequence(arg: &[u8], sequence: u64) -> Result<StreamId, Error> {
    let mut parts = arg.splitn(2, |byte| *byte == b'-').map(number);
    match (parts.next().flatten(), parts.next().unwrap_or(Some(sequence))) {
        (Some(ms), Some(sequence)) if arg.len() <= ID_BYTES_MAX => Ok(StreamId { ms, sequence }),
        _ => Err(INVALID),
    }
}

/// As C reads it: after any spaces, a plus sign and zeros.
fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits.trim_ascii_start()).ok()?.parse().ok()
}
