//! The quoting that inline commands and config files share.

use super::args::OwnedArgs;

/// Splits a line into words, or gives `None` if a quote is left open or runs into the next word.
pub fn split_words(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut words = OwnedArgs::default();
    split_into(line, &mut words)?;
    Some(words.iter().map(<[u8]>::to_vec).collect())
}

/// As `split_words`, in the memory of earlier `words`.
pub(super) fn split_into(line: &[u8], words: &mut OwnedArgs) -> Option<()> {
    let OwnedArgs { bytes, ends } = words;
    bytes.clear();
    ends.clear();
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let is_special = |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'\'');
        let bare = rest.iter().copied().position(is_special).unwrap_or(rest.len());
        bytes.extend_from_slice(&rest[..bare]);
        rest = match &rest[bare..] {
            [quote @ (b'"' | b'\''), quoted @ ..] => unquote(*quote, quoted, bytes)?,
            after => after,
        };
        ends.push(bytes.len());
        rest = rest.trim_ascii_start();
    }
    Some(())
}

/// Appends the quoted text to `word` and returns what follows the closing quote.
fn unquote<'a>(quote: u8, mut rest: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    loop {
        let (byte, length) = match (quote, rest) {
            (_, []) => return None,
            (_, [end, after @ ..]) if *end == quote => {
                return after.first().is_none_or(u8::is_ascii_whitespace).then_some(after);
            }
            (b'"', [b'\\', b'x', high, low, ..]) if hex(high).and(hex(low)).is_some() => {
                (hex(high)? * 16 + hex(low)?, 4)
            }
            (b'"', [b'\\', escaped, ..]) => match escaped {
                b'n' => (b'\n', 2),
                b'r' => (b'\r', 2),
                b't' => (b'\t', 2),
                b'b' => (8, 2),
                b'a' => (7, 2),
                other => (*other, 2),
            },
            (b'\'', [b'\\', b'\'', ..]) => (b'\'', 2),
            (_, [byte, ..]) => (*byte, 1),
        };
        word.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_escape() {
        let words = split_words(br#"  a"b c" "\x41\n\q" 'it\'s\n' "" "#).unwrap();
        assert_eq!(words, [&b"ab c"[..], b"A\nq", br"it's\n", b""]);
    }

    #[test]
    fn a_stray_quote_is_refused() {
        for line in [r#""a"#, r#""a"b"#, "'a", r#""a\"#] {
            assert_eq!(split_words(line.as_bytes()), None, "{line}");
        }
    }
}
