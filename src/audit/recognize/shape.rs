//! A key's shape: its name with `*` for what varies from one key to the next.

use std::ops::Range;

use super::name::{is_word_byte, mentions_lock};

const DIGIT: u8 = 1;
const HEX_LETTER: u8 = 2;
const OTHER_LETTER: u8 = 4;
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => HEX_LETTER,
            b'g'..=b'z' | b'G'..=b'Z' | 128.. => OTHER_LETTER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};
/// A shorter run of letters is too easily a name.
const RANDOM_ID_BYTES_MIN: usize = 16;
/// Only a shape's last words are tried as the one that varies.
const VARYING_WORDS_MAX: usize = 8;

/// What parts a key's segments.
pub fn is_separator(byte: u8) -> bool {
    matches!(byte, b':' | b'/' | b'{' | b'}' | b'|' | b'[' | b']')
}

/// Where each segment of a key is.
pub fn segments(key: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    key.split(|byte| is_separator(*byte)).map(move |segment| {
        let range = start..start + segment.len();
        start = range.end + 1;
        range
    })
}

/// Whether two shapes differ only where one has an id, as `lock:sku:*` and `lock:sku:apple` do.
pub fn differ_only_in_ids(one: &[u8], other: &[u8]) -> bool {
    let is_alike = |a: &[u8], b: &[u8]| a == b || a == b"*" || b == b"*";
    segments(one).count() == segments(other).count()
        && segments(one).zip(segments(other)).all(|(a, b)| is_alike(&one[a], &other[b]))
}

pub fn shape_of(key: &[u8]) -> Vec<u8> {
    let mut shape = Vec::new();
    write_shape(key, &mut shape);
    shape
}

/// Writes the key with `*` for each number, hash or random id in it: `lock:order:*`.
pub fn write_shape(key: &[u8], shape: &mut Vec<u8>) {
    shape.clear();
    for range in segments(key) {
        let segment = &key[range.clone()];
        match random_id_start(segment) {
            Some(start) => shape.extend(segment[..start].iter().chain(b"*")),
            None => hide_numbers(segment, shape),
        }
        shape.extend(key.get(range.end));
    }
}

/// Whether a segment is spelt as Base64 ids and nanoids are.
pub fn may_be_random_id(segment: &[u8]) -> bool {
    segment.len() >= RANDOM_ID_BYTES_MIN
        && segment.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_+=".contains(byte))
        && segment.iter().any(u8::is_ascii_uppercase)
        && segment.iter().any(u8::is_ascii_lowercase)
        && !mentions_lock(segment)
}

/// Where such an id starts, after any word that is put before it (`order_`). A name in camel case
/// has far fewer capitals.
fn random_id_start(segment: &[u8]) -> Option<usize> {
    if segment.len() < RANDOM_ID_BYTES_MIN {
        return None;
    }
    let mut start = 0;
    for word in segment.split_inclusive(|byte| b"-_.".contains(byte)) {
        let letters = &word[..word.len() - 1];
        if letters.len() < 4 || !letters.iter().all(u8::is_ascii_lowercase) {
            break;
        }
        start += word.len();
    }
    let id = &segment[start..];
    let lowercase = id.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    (may_be_random_id(id) && 3 * lowercase <= 2 * id.len()).then_some(start)
}

fn hide_numbers(segment: &[u8], shape: &mut Vec<u8>) {
    // All before `copied` is in the shape already.
    let (mut copied, mut at) = (0, 0);
    while at < segment.len() {
        let (start, mut classes) = (at, 0);
        while let Some(class @ 1..) = segment.get(at).map(|byte| CLASSES[usize::from(*byte)]) {
            classes |= class;
            at += 1;
        }
        let word = &segment[start..at];
        let continues = copied > 0 && start == copied + 1 && matches!(segment[copied], b'-' | b'.');
        let hex_alone = classes == HEX_LETTER && (word.len() >= 8 || continues && word.len() == 4);
        if classes & DIGIT != 0 || hex_alone {
            let stem = if classes & OTHER_LETTER == 0 { &[] } else { stem(word) };
            if !continues || !stem.is_empty() {
                shape.extend_from_slice(&segment[copied..start]);
                shape.extend_from_slice(stem);
                shape.push(b'*');
            }
            copied = at;
        }
        at += 1;
    }
    shape.extend_from_slice(&segment[copied..]);
}

/// What is kept of a word with digits in it: `order` of `order17`, nothing of a random string.
fn stem(word: &[u8]) -> &[u8] {
    let (letters, rest) =
        word.split_at(word.iter().take_while(|byte| !byte.is_ascii_digit()).count());
    if rest.iter().all(u8::is_ascii_digit) || mentions_lock(letters) {
        letters
    } else if mentions_lock(rest) {
        b"*lock"
    } else {
        &[]
    }
}

/// If so, they have one shape.
#[inline(always)]
pub fn differ_only_in_digits(key: &[u8], other: &[u8]) -> bool {
    let alike = |(a, b): (&u8, &u8)| (a == b) | (a.is_ascii_digit() & b.is_ascii_digit());
    // Without a branch and of a fixed length, a block is compared in a few instructions.
    let block =
        |(a, b): (&[u8; 16], &[u8; 16])| a.iter().zip(b).fold(true, |all, pair| all & alike(pair));
    key.len() == other.len()
        && match key.last_chunk().zip(other.last_chunk()) {
            Some(last) => {
                block(last) && key.as_chunks().0.iter().zip(other.as_chunks().0).all(block)
            }
            None => key.iter().zip(other).all(alike),
        }
}

/// The shape with one part hidden: a whole segment that looks like an address or an id, or a word.
pub fn wider_shapes(shape: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_id =
        |run: &[u8]| run.iter().any(|byte| b"@*".contains(byte) || byte.is_ascii_uppercase());
    let segments = hide_each(shape, |byte| !is_separator(byte), is_id);
    segments.chain(hide_each(shape, is_word_byte, |_| true))
}

/// The shape with each run of such bytes hidden in turn, the last first, unless it is the whole.
fn hide_each(
    shape: &[u8],
    belongs: fn(u8) -> bool,
    may_vary: fn(&[u8]) -> bool,
) -> impl Iterator<Item = Vec<u8>> {
    let mut end = shape.len();
    let runs = shape.chunk_by(move |a, b| belongs(*a) == belongs(*b)).rev();
    let hide = move |run: &[u8]| {
        let (before, after) = (&shape[..end - run.len()], &shape[end..]);
        end -= run.len();
        let varies = belongs(run[0]) && may_vary(run) && run.len() < shape.len();
        varies.then(|| [before, b"*", after].concat())
    };
    runs.filter_map(hide).take(VARYING_WORDS_MAX)
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn shapes_hide_what_varies() {
        let cases = [
            ("lock:order:17", "lock:order:*"),
            ("{order17}:lock", "{order*}:lock"),
            ("lock:0b6f7e1c-beef-4c0e-9a3d-abcdefabcdef:x", "lock:*:x"),
            ("ip:10.0.0.1:2", "ip:*:*"),
            ("job:x7Gq9z", "job:*"),
            ("s3Lock", "*lock*"),
            ("lock:V1StGXR8_Z5jdHi6B-myT", "lock:*"),
            ("order_lock_V1StGXR8_Z5jdHi6B-myT", "order_lock_*"),
            ("lock:rebuildTheSearchIndex", "lock:rebuildTheSearchIndex"),
            ("feed", "feed"),
            ("", ""),
        ];
        for (key, expected) in cases {
            assert_eq!(shape_of(key.as_bytes()).as_bstr(), expected);
        }
    }
}
