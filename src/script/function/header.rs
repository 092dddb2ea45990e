//! The first line of a library: `#!lua name=locks`.

use crate::resp::split_words;

pub const BAD_NAME: &str = "ERR Library names can only contain letters, numbers, or underscores(_) \
    and must be at least one character long";

/// For a library or a function.
pub fn is_name(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

pub fn library_name(source: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    if !source.starts_with(b"#!") {
        return Err("ERR Missing library metadata".into());
    }
    let line = memchr::memchr(b'\n', source).map(|end| &source[..end]);
    let words = line.and_then(split_words).ok_or("ERR Invalid library metadata")?;
    let mut name = None;
    for word in &words[1..] {
        let named =
            word.split_at_checked(5).filter(|(start, _)| start.eq_ignore_ascii_case(b"name="));
        let (_, value) =
            named.ok_or_else(|| [b"ERR Invalid metadata value given: ", &word[..]].concat())?;
        if name.replace(value).is_some() {
            return Err("ERR Invalid metadata value, name argument was given multiple times".into());
        }
    }
    let (name, engine) = (name.ok_or("ERR Library name was not given")?, &words[0][2..]);
    if !is_name(name) {
        return Err(BAD_NAME.into());
    }
    if !engine.eq_ignore_ascii_case(b"lua") {
        return Err([b"ERR Engine '", engine, b"' not found"].concat());
    }
    Ok(name.into())
}
