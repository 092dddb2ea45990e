//! Users' bytes as text that is safe on a terminal and legal in XML.

use std::fmt::Write;

/// The most of a key or a name that is kept for showing.
pub const NAME_BYTES_MAX: usize = 512;

pub fn clip(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[..bytes.len().min(length)]
}

/// A text that was cut, less any part of a character at its end.
pub fn whole_characters(cut: &[u8]) -> &[u8] {
    let tail = cut.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    &cut[..cut.len() - if is_unfinished { tail.len() } else { 0 }]
}

/// Spells out what is not UTF-8 (`\xff`), and what would move the cursor or turn the line round.
pub fn printable(bytes: &[u8]) -> String {
    let is_cut = bytes.len() >= NAME_BYTES_MAX;
    // A report spells thousands of texts, and nearly all are plain.
    if !is_cut
        && bytes.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
        && let Ok(text) = str::from_utf8(bytes)
    {
        return text.into();
    }
    let mut text = String::new();
    let shown = if is_cut { whole_characters(&bytes[..NAME_BYTES_MAX]) } else { bytes };
    for chunk in shown.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\0'..='\x1f' | '\x7f' => _ = write!(text, "{}", (character as u8).escape_ascii()),
                '\u{80}'..='\u{9f}'
                | '\u{61c}'
                | '\u{200e}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2066}'..='\u{2069}'
                | '\u{fffe}'..='\u{ffff}' => text.extend(character.escape_unicode()),
                _ => text.push(character),
            }
        }
        _ = write!(text, "{}", chunk.invalid().escape_ascii());
    }
    if is_cut {
        text.push('…');
    }
    text
}

/// As one word of a command: in quotes unless it is plain.
pub fn word(bytes: &[u8]) -> String {
    let text = printable(bytes);
    if text.is_empty() || text.bytes().any(|byte| matches!(byte, b' ' | b'"' | b'\'' | b'\\')) {
        return format!("\"{}\"", text.replace('"', "\\\""));
    }
    text
}

/// As one word for a shell.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A glob for the keys of a pattern that is shown so. What [`printable`] may have escaped or cut
/// becomes a `*`.
pub fn as_glob(shown: &str) -> String {
    let (mut glob, mut rest) = (String::new(), shown);
    while let Some(first) = rest.chars().next() {
        let escape_bytes = match rest.as_bytes() {
            [b'\\', b'n' | b'r' | b't', ..] => Some(2),
            [b'\\', b'x', high, low, ..] if [high, low].into_iter().all(u8::is_ascii_hexdigit) => {
                Some(4)
            }
            [b'\\', b'u', b'{', ..] => rest.find('}').map(|end| end + 1),
            _ => (first == '…').then_some(first.len_utf8()),
        };
        match (escape_bytes, first) {
            (Some(_), _) if glob.ends_with('*') => {}
            (Some(_), _) => glob.push('*'),
            (None, '[' | '\\' | '?') => glob.extend(['\\', first]),
            (None, _) => glob.push(first),
        }
        rest = &rest[escape_bytes.unwrap_or(first.len_utf8())..];
    }
    glob
}

pub fn duration(ms: i64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        _ => format!("{} s", (ms / 100) as f64 / 10.0),
    }
}

/// `1 lock`, `2 locks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[test]
fn a_key_matches_the_glob_of_how_it_is_shown() {
    let long = "k".repeat(2 * NAME_BYTES_MAX);
    let keys: [&[u8]; 6] = [
        br"unique:App\Jobs\new[1]?",
        b"\xac\xed\0\x05t\0\x06lock:a",
        b"a\tb\r\n",
        "a\u{202e}b".as_bytes(),
        br"a\u{b\x",
        long.as_bytes(),
    ];
    for key in keys {
        let glob = as_glob(&printable(key));
        assert!(crate::glob::matches(glob.as_bytes(), key), "{glob}");
        assert!(!crate::glob::matches(glob.as_bytes(), b"other"), "{glob}");
    }
}
