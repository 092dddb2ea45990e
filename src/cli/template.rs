//! The value of `--env NAME=TEMPLATE`: text, with placeholders such as `{url}`.

use bstr::ByteSlice;

/// Replaces each `{word}` by what `value_of` gives for the word, and each `{{word}}` by `{word}`.
/// Other braces are text, so that JSON needs no escaping.
pub fn expand(
    template: &[u8],
    value_of: impl Fn(&[u8]) -> Result<Vec<u8>, String>,
) -> Result<Vec<u8>, String> {
    let (mut text, mut rest) = (Vec::new(), template);
    while let [first, after_first @ ..] = rest {
        rest = if let Some((word, after)) = enclosed_word(rest, "{{", "}}") {
            text.extend([b"{", word, b"}"].concat());
            after
        } else if let Some((word, after)) = enclosed_word(rest, "{", "}") {
            text.extend(value_of(word)?);
            after
        } else {
            text.push(*first);
            after_first
        };
    }
    Ok(text)
}

/// The word with which `text` starts, and what follows its closing mark.
fn enclosed_word<'a>(text: &'a [u8], open: &str, close: &str) -> Option<(&'a [u8], &'a [u8])> {
    let inside = text.strip_prefix(open.as_bytes())?;
    let length = inside.bytes().position(|byte| !byte.is_ascii_alphabetic() && byte != b'_')?;
    let (word, after) = inside.split_at(length);
    Some((word, after.strip_prefix(close.as_bytes())?)).filter(|_| length > 0)
}
