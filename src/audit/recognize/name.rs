//! What the words in a key's name say.

use bstr::{ByteSlice, ByteVec};
use memchr::arch::all::rabinkarp;

use super::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Naming {
    Lock,
    Silent,
    /// It sounds like data, or like a lock and its helper at once. Only an owner check settles it.
    Doubtful,
    NotLock,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// `orderLock:v2` is `order`, `Lock`, `v`.
pub fn split_words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = name.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    runs.flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
}

pub fn lowercase_words(name: &[u8]) -> Vec<String> {
    split_words(name).map(|word| word.to_ascii_lowercase().into_string_lossy()).collect()
}

pub fn is_lock_word(word: &str) -> bool {
    let false_friend = words::FALSE_FRIENDS.iter().any(|friend| word.starts_with(friend))
        || word.contains("blocklist");
    (word.contains("lock") && !false_friend && !is_one_shot_word(word))
        || word.contains("mutex")
        || word == "lck"
}

pub fn is_one_shot_word(word: &str) -> bool {
    words::ONE_SHOT.contains(&word)
        || words::ONE_SHOT_STEMS.iter().any(|stem| word.starts_with(stem))
}

fn is_data_word(word: &str) -> bool {
    words::DATA.contains(&word) || words::CREDENTIAL.contains(&word)
}

pub fn naming(name: &[u8]) -> Naming {
    let all = lowercase_words(name);
    let has = |test: &dyn Fn(&str) -> bool| all.iter().any(|word| test(word));
    // After a word for data, a longer word with `lock` in it is more likely someone's name.
    let mut leading = all.iter().take_while(|word| !is_data_word(word));
    let strong = leading.any(|word| is_lock_word(word))
        || has(&|word| words::PLAIN_LOCK.contains(&word))
        || name.contains_str("锁");
    let not_lock = has(&is_one_shot_word) || has(&|word| words::HELPER.contains(&word));
    match (strong || has(&|word| words::WEAK_LOCK.contains(&word)), not_lock) {
        (true, false) if strong || !has(&is_data_word) => Naming::Lock,
        (true, _) => Naming::Doubtful,
        (false, true) => Naming::NotLock,
        (false, false) if has(&is_data_word) => Naming::Doubtful,
        (false, false) => Naming::Silent,
    }
}

/// Whether a name that may be a lock's is as likely a fact about one: `team:leader`, `lock_version`.
pub fn is_loosely_named(name: &[u8]) -> bool {
    let all = lowercase_words(name);
    match &all[..] {
        [.., lock, fact] if is_lock_word(lock) && is_data_word(fact) => !name.contains_str("lock:"),
        _ => !all.iter().any(|word| is_lock_word(word)) && !name.contains_str("锁"),
    }
}

/// `data` is a shape. A worker that holds a lock for its chores writes much that the lock is not about.
pub fn may_be_meant_for(lock: &[u8], data: &[u8]) -> bool {
    !data.contains(&b'*') || is_named_after(lock, data)
}

/// Whether a lock is called after this data, as `shop:lock:stock` is after `shop:stock:7`. A first
/// word in common is likely a prefix of all keys, and counts only if the lock has no other.
fn is_named_after(lock: &[u8], data: &[u8]) -> bool {
    let (mut lock, data) = (lowercase_words(lock), lowercase_words(data));
    let is_common = |word: &String| {
        data.iter().any(|other| other.trim_end_matches('s') == word.trim_end_matches('s'))
    };
    let prefix_words = usize::from(!lock.is_empty() && lock.first() == data.first());
    lock.drain(..prefix_words);
    lock.iter().all(|word| is_lock_word(word)) || lock.iter().any(is_common)
}

pub fn sounds_like_data(name: &[u8]) -> bool {
    lowercase_words(name).iter().any(|word| is_data_word(word))
}

pub fn sounds_like_cache(name: &[u8]) -> bool {
    has_word_of(words::CACHE, name)
}

pub fn sounds_like_bookkeeping(name: &[u8]) -> bool {
    has_word_of(words::BOOKKEEPING, name)
}

pub fn says_work_stopped(value: &[u8]) -> bool {
    const BYTES_MAX: usize = 256;
    has_word_of(words::STOPPED, &value[..value.len().min(BYTES_MAX)])
}

/// In any letter case.
pub fn is_in(list: &[&str], word: &[u8]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

pub fn has_word_of(list: &[&str], name: &[u8]) -> bool {
    split_words(name).any(|word| is_in(list, word))
}

/// A quick test that passes every name with the word `lock`, and few others.
pub fn mentions_lock(name: &[u8]) -> bool {
    name.windows(4).any(|window| window.eq_ignore_ascii_case(b"lock"))
}

/// A quick test that passes every name that [`naming`] takes for a lock's, and few others.
pub fn may_name_lock(name: &[u8]) -> bool {
    let starts_word = |window: &[u8; 3]| {
        let lowercase = window.map(|byte| byte | 0x20);
        matches!(&lowercase, b"loc" | b"lck" | b"mut" | b"lea" | b"sem")
            || window == "锁".as_bytes()
    };
    name.windows(3).any(|window| window.try_into().is_ok_and(starts_word))
}

/// Whether a field that is claimed is a lock by name: by its own, or as one of a table of locks.
/// A field of `lock:7` is more likely a fact about that lock.
pub fn names_lock_field(key: &[u8], field: &[u8]) -> bool {
    (naming(field) == Naming::Lock && !is_loosely_named(field))
        || (has_word_of(&["locks", "mutexes", "leases"], key) && naming(field) == Naming::Silent)
}

/// Such as `updated_at` or `lastModified`.
pub fn is_time_field(field: &[u8]) -> bool {
    split_words(field).last().is_some_and(|word| is_in(words::TIME_FIELD_ENDINGS, word))
}

/// Whether a hash's field is of the kind whose value names the holder.
pub fn is_owner_field(field: &[u8]) -> bool {
    const LENGTH_MAX: usize = "instance_id".len();
    let starts_with = |word: &&&str| {
        field.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    // `owner_id` is such a field; `owner-1` and `thread-a` are holders' own names.
    field.len() <= LENGTH_MAX
        && words::OWNER_FIELDS.iter().find(starts_with).is_some_and(|word| {
            let rest = field[word.len()..].trim_start_with(|character| character == '_');
            ["", "id", "by"].iter().any(|ending| rest.eq_ignore_ascii_case(ending.as_bytes()))
        })
}

/// Whether `name` is made from `other` to serve it, as `queue:{lock:7}` is from `lock:7`.
/// `job:7:lock` is made from `job:7` too, but is that job's lock.
pub fn is_derived(name: &[u8], other: &[u8]) -> bool {
    let apart = |byte: Option<&u8>| byte.is_none_or(|byte| !is_word_byte(*byte));
    let is_helper_at = |at: usize| {
        let (before, after) = (&name[..at], &name[at + other.len()..]);
        apart(before.last()) && apart(after.first()) && !is_only_lock_word(before, after)
    };
    name.len() > other.len()
        && !other.is_empty()
        // Each needle is used once, and this searcher is the quickest to set up.
        && rabinkarp::FinderRev::new(other).rfind(name, other).is_some_and(is_helper_at)
}

fn is_only_lock_word(before: &[u8], after: &[u8]) -> bool {
    /// `redlock`, with a separator and braces.
    const BYTES_MAX: usize = 11;
    before.len() + after.len() <= BYTES_MAX && {
        let added = [before, after].concat();
        split_words(&added).count() == 1 && has_word_of(words::PLAIN_LOCK, &added)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_by_their_words() {
        let cases = [
            (
                Naming::Lock,
                "lock:7 orderLock JOB_LOCK dblock redlock:a mutex/x lock:cache:3 cache:lock leader",
            ),
            (
                Naming::Silent,
                "order:7 block:9 clock blocked:ip lockyard:job unlock:level release:1 geoblock:ip user:locked item:padlock",
            ),
            (
                Naming::Doubtful,
                "cache:user lock-signal:a lock:a:fence dedup:lock rate:7 cache:team:leader username:scurlock",
            ),
            (Naming::NotLock, "dedupe:7 Idempotency-Key:a seen:9 lockout:ada ratelimit:ip"),
        ];
        for (expected, names) in cases {
            for name in names.split(' ') {
                assert_eq!(naming(name.as_bytes()), expected, "{name}");
                assert!(expected != Naming::Lock || may_name_lock(name.as_bytes()), "{name}");
            }
        }
    }
}
