//! How many bytes Redis's listpack would spend. That decides where a node ends, and so how much
//! a trim with `~` removes.

/// The header and the end mark.
pub const EMPTY_BYTES: usize = 7;

pub fn integer_bytes(value: i64) -> usize {
    let fits = |bits: u32| (-1 << (bits - 1)..1 << (bits - 1)).contains(&value);
    match value {
        0..128 => 2,
        _ if fits(13) => 3,
        _ if fits(16) => 4,
        _ if fits(24) => 5,
        _ if fits(32) => 6,
        _ => 10,
    }
}

pub fn count_bytes(count: usize) -> usize {
    integer_bytes(count as i64)
}

/// A string that spells an integer in the shortest way is kept as that integer.
pub fn string_bytes(string: &[u8]) -> usize {
    let integer = str::from_utf8(&string[..string.len().min(20)])
        .ok()
        .and_then(|text| text.parse::<i64>().ok())
        .filter(|value| itoa::Buffer::new().format(*value).as_bytes() == string);
    if let Some(value) = integer {
        return integer_bytes(value);
    }
    let with_length = match string.len() {
        len @ ..64 => len + 1,
        len @ ..4096 => len + 2,
        len => len + 5,
    };
    // The length follows again, seven bits to a byte.
    with_length + with_length.ilog2() as usize / 7 + 1
}
