//! What a key is about, so that `lock:stock:103` can be matched with `stock:103`.

use super::name::{is_word_byte, mentions_lock};

const UUID_BYTES: usize = 36;
const UUID_MIDDLE_PART_BYTES: usize = 4;

/// The ids in a key or, if it has none, its last word. Each is a hash, and 0 is an empty place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    ids: [u32; 4],
    /// One bit for each id, so that most pairs are told apart at once.
    bits: u64,
}

impl Subject {
    /// Of a key and, for data, the field of it that is touched.
    pub fn of(key: &[u8], field: &[u8]) -> Self {
        // Django starts each key with its cache's version.
        let key = key.strip_prefix(b":1:").unwrap_or(key);
        let (mut subject, mut count) = (Self::default(), 0);
        for run in runs_with_a_digit(key).chain(runs_with_a_digit(field)) {
            // The ends of a UUID stand for it, or its five parts would crowd out the other ids.
            let is_kept =
                |word: &&[u8]| run.len() < UUID_BYTES || word.len() != UUID_MIDDLE_PART_BYTES;
            for id in run.split(|byte| *byte == b'-').filter(is_kept).filter_map(id_in) {
                subject.ids[count % subject.ids.len()] = hash(id);
                count += 1;
            }
        }
        if count == 0 {
            let last_word = words(key).chain(words(field)).rfind(|word| !mentions_lock(word));
            subject.ids[0] = last_word.map_or(0, hash);
        }
        subject.bits =
            subject.ids.iter().filter(|id| **id != 0).fold(0, |bits, id| bits | 1 << (id >> 26));
        subject
    }

    /// How many ids the two have in common.
    #[inline]
    pub fn shared(&self, other: &Self) -> usize {
        if self.bits & other.bits == 0 {
            return 0;
        }
        self.ids.iter().filter(|id| **id != 0 && other.ids.contains(id)).count()
    }
}

/// A run is words joined by hyphens.
fn runs_with_a_digit(mut name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_outside = |byte: &u8| !byte.is_ascii_digit() && !is_word_byte(*byte) && *byte != b'-';
    std::iter::from_fn(move || {
        let (before, from_digit) = name.split_at(name.iter().position(u8::is_ascii_digit)?);
        let start = before.iter().rposition(is_outside).map_or(0, |outside| outside + 1);
        let end = from_digit.iter().position(is_outside).map_or(name.len(), |at| before.len() + at);
        let run = &name[start..end];
        name = &name[end..];
        Some(run)
    })
}

pub fn words(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    name.split(|byte| !is_word_byte(*byte)).filter(|word| !word.is_empty())
}

/// A word with a digit in it is an id, less any name before it: `17` of `stockLock17`. A version
/// (`v2`) is in every key, and tells nothing.
pub fn id_in(word: &[u8]) -> Option<&[u8]> {
    let start = word.iter().position(u8::is_ascii_digit)?;
    match word.split_at(start) {
        (b"v" | b"V", [_]) => None,
        (_, number) if number.iter().all(u8::is_ascii_digit) => Some(number),
        _ => Some(word),
    }
}

fn hash(word: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(word) as u32 | 1
}
