//! Users' bytes as text that is safe on a terminal and legal in XML.

use std::fmt::Write;

/// The most of a key or a name that is kept for showing.
pub const NAME_BYTES_MAX: usize = 512;

pub fn clip(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[..bytes.len().min(length)]
}

/// Where `part` starts in `whole`, if it was borrowed from there and so needs no copy of its own.
#[inline(always)]
pub fn offset_in(whole: &[u8], part: &[u8]) -> Option<usize> {
    let offset = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    (offset < whole.len()).then_some(offset)
}

/// Spells out what is not UTF-8 (`\xff`), and what would move the cursor or turn the line round.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in clip(bytes, NAME_BYTES_MAX).utf8_chunks() {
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
    if bytes.len() >= NAME_BYTES_MAX {
        text.push('…');
    }
    text
}

/// As one word of a command: in quotes unless it is plain.
pub fn word(bytes: &[u8]) -> String {
    let text = printable(bytes);
    if text.is_empty() || text.contains([' ', '"', '\'', '\\']) {
        return format!("\"{}\"", text.replace('"', "\\\""));
    }
    text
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
