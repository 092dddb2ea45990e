//! What the words in a key's name, and the look of a value, say.

use bstr::ByteSlice;

/// Keys with these are taken once and left, though they are set as a lock is.
const ONE_SHOT_STEMS: &[&str] =
    &["dedup", "idemp", "throttl", "ratelimit", "cooldown", "debounc", "duplicate", "lockout"];
const ONE_SHOT_WORDS: &[&str] = &["seen", "once", "nonce", "processed", "sent", "idem", "dup"];
/// Keys that serve a lock and are not one.
const HELPER_WORDS: &[&str] = &["signal", "marker", "fence", "fencing", "latch", "waiters"];
/// What a lock may be named after (`lock:cache`), but without a lock's word is mostly data.
#[rustfmt::skip]
const DATA_WORDS: &[&str] = &[
    "cache", "cached", "memo", "rate", "limit", "limiter", "rl", "quota", "status", "config",
    "count", "counter", "seq", "sequence", "version", "stats", "meta", "info", "data", "result",
    "owner", "holder", "queue", "wait", "waiter", "waiting", "timeout", "done", "flag", "released",
    "heartbeat", "sms", "email", "mail", "notify", "notification", "alert", "event", "message",
    "msg", "webhook", "generation", "epoch", "acquired", "since", "timestamp", "ts", "expires",
    "permits", "username", "url", "board", "exists", "health", "healthcheck", "healthz", "probe",
    "reply", "response", "tmp", "temp", "qr", "download", "upload",
];
/// Data that is random, and is compared and deleted just as a lock's token is.
#[rustfmt::skip]
const CREDENTIAL_WORDS: &[&str] = &[
    "session", "sess", "token", "otp", "code", "captcha", "csrf", "state", "verify", "reset",
    "oauth", "pkce", "magiclink", "link", "invite", "ticket", "challenge", "verification", "confirm",
];
const PLAIN_LOCK_WORDS: &[&str] = &["lock", "locks", "locking", "redlock", "mutex", "lck"];
/// Beside a word for data, these are in doubt: `cache:team:leader`, `semaphore:limit`.
const WEAK_LOCK_WORDS: &[&str] = &["lease", "leases", "leader", "semaphore"];
/// Words with `lock` in them that have nothing to do with one.
#[rustfmt::skip]
const FALSE_FRIENDS: &[&str] = &[
    "block", "unblock", "adblock", "roadblock", "clock", "wallclock", "unlock", "locker",
    "lockyard", "sherlock", "warlock", "hemlock", "geoblock", "ipblock", "locked", "padlock",
    "gridlock", "wedlock", "hillock", "bullock", "pollock", "whitlock", "matlock", "shylock",
    "lockhart", "lockwood", "lockheed", "locksmith", "lockdown", "locket",
];
/// Values that name no one.
#[rustfmt::skip]
const CONSTANT_WORDS: &[&str] = &[
    "lock", "locked", "locking", "is", "true", "yes", "y", "ok", "on", "x", "xx", "xxx", "v", "val",
    "value", "token", "held", "busy", "taken", "acquired", "running", "processing", "my", "the",
    "any", "some", "default", "constant", "fixed", "static", "dummy",
];
const OWNER_FIELDS: &[&str] =
    &["owner", "holder", "token", "thread", "locked", "client", "instance", "uuid"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Naming {
    Lock,
    Silent,
    /// It sounds like data, or like a lock and its helper at once. Only an owner check settles it.
    Doubtful,
    NotLock,
}

/// `orderLock:v2` is `order`, `Lock`, `v`.
fn split_words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = name.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    runs.flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
}

fn words(name: &[u8]) -> Vec<String> {
    split_words(name).map(|word| word.to_ascii_lowercase().to_str_lossy().into_owned()).collect()
}

fn is_lock_word(word: &str) -> bool {
    let false_friend =
        FALSE_FRIENDS.iter().any(|friend| word.starts_with(friend)) || word.contains("blocklist");
    (word.contains("lock") && !false_friend && !is_one_shot_word(word))
        || word.contains("mutex")
        || word == "lck"
}

fn is_one_shot_word(word: &str) -> bool {
    ONE_SHOT_WORDS.contains(&word) || ONE_SHOT_STEMS.iter().any(|stem| word.starts_with(stem))
}

pub fn naming(name: &[u8]) -> Naming {
    let words = words(name);
    let has = |test: &dyn Fn(&str) -> bool| words.iter().any(|word| test(word));
    // After a word for data, a longer word with `lock` in it is more likely someone's name.
    let mut leading = words.iter().take_while(|word| !is_data_word(word));
    let strong = leading.any(|word| is_lock_word(word))
        || has(&|word| PLAIN_LOCK_WORDS.contains(&word))
        || name.contains_str("锁");
    let not_lock = has(&is_one_shot_word) || has(&|word| HELPER_WORDS.contains(&word));
    match (strong || has(&|word| WEAK_LOCK_WORDS.contains(&word)), not_lock) {
        (true, false) if strong || !sounds_like_data(name) => Naming::Lock,
        (true, _) => Naming::Doubtful,
        (false, true) => Naming::NotLock,
        (false, false) if sounds_like_data(name) => Naming::Doubtful,
        (false, false) => Naming::Silent,
    }
}

fn is_data_word(word: &str) -> bool {
    DATA_WORDS.contains(&word) || CREDENTIAL_WORDS.contains(&word)
}

pub fn sounds_like_data(name: &[u8]) -> bool {
    words(name).iter().any(|word| is_data_word(word))
}

pub fn sounds_like_credential(name: &[u8]) -> bool {
    words(name).iter().any(|word| CREDENTIAL_WORDS.contains(&word.as_str()))
}

/// A quick test that passes every name with the word `lock`, and few others.
pub fn mentions_lock(name: &[u8]) -> bool {
    name.windows(4).any(|window| window.eq_ignore_ascii_case(b"lock"))
}

/// Whether a hash's field is of the kind whose value names the holder.
pub fn is_owner_field(field: &[u8]) -> bool {
    let starts_with = |word: &&str| {
        field.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    // `owner_id` is such a field; `owner-1` and `thread-a` are holders' own names.
    OWNER_FIELDS.iter().find(|word| starts_with(word)).is_some_and(|word| {
        let rest = field[word.len()..].trim_start_with(|character| character == '_');
        ["", "id", "by"].iter().any(|ending| rest.eq_ignore_ascii_case(ending.as_bytes()))
    })
}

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

pub fn is_word_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] != 0
}

/// Writes the key with `*` for each number, hash or UUID in it: `lock:order:*`.
pub fn write_shape(key: &[u8], shape: &mut Vec<u8>) {
    shape.clear();
    // All before `copied` is in the shape already.
    let (mut copied, mut at) = (0, 0);
    while at < key.len() {
        let (start, mut classes) = (at, 0);
        while let Some(class @ 1..) = key.get(at).map(|byte| CLASSES[usize::from(*byte)]) {
            classes |= class;
            at += 1;
        }
        let word = &key[start..at];
        let continues = copied > 0 && start == copied + 1 && matches!(key[copied], b'-' | b'.');
        let hex_alone = classes == HEX_LETTER && (word.len() >= 8 || continues && word.len() == 4);
        if classes & DIGIT != 0 || hex_alone {
            let stem = if classes & OTHER_LETTER == 0 { &[] } else { stem(word) };
            if !continues || !stem.is_empty() {
                shape.extend_from_slice(&key[copied..start]);
                shape.extend_from_slice(stem);
                shape.push(b'*');
            }
            copied = at;
        }
        at += 1;
    }
    shape.extend_from_slice(&key[copied..]);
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

/// How well a value could tell holders apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// `locked`, `111`.
    Constant,
    /// `1`, `42`: a constant, unless others like it turn up.
    SmallNumber,
    /// `worker-3`, a process id.
    Label,
    Random,
    /// JSON, markup, a URL or prose.
    Payload,
}

/// A string without what a JSON or Java serializer put around it.
fn unwrapped(value: &[u8]) -> &[u8] {
    match value {
        [b'"', text @ .., b'"'] | [0xac, 0xed, 0, 5, b't', _, _, text @ ..] => text,
        _ => value,
    }
}

/// Whether a value is spelt as UUIDs, hashes and Base64 are.
pub fn is_spelt_as_token(value: &[u8]) -> bool {
    unwrapped(value).iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_:.+/=@#".contains(byte))
}

#[inline(always)]
pub fn look(value: &[u8]) -> Look {
    let value = unwrapped(value);
    match value {
        [] => Look::Constant,
        [b'{' | b'[' | b'<', ..] | [b'h', b't', b't', b'p', b':' | b's', b'/' | b':', ..] => {
            Look::Payload
        }
        _ if value.len() >= 16 && value.find_byte(b' ').is_some() => Look::Payload,
        _ if value.len() >= 20 => Look::Random,
        _ => look_of_short(value),
    }
}

#[cold]
fn look_of_short(value: &[u8]) -> Look {
    let is_number = || value.iter().all(u8::is_ascii_digit);
    match value {
        _ if value.len() >= 16 && value.iter().any(u8::is_ascii_digit) => Look::Random,
        _ if value.len() <= 3 && is_number() => Look::SmallNumber,
        _ if b"123456789".starts_with(value) => Look::SmallNumber,
        _ if is_number() && value.iter().all(|digit| *digit == value[0]) => Look::SmallNumber,
        _ if value.iter().any(u8::is_ascii_digit) => Look::Label,
        _ if is_constant_phrase(value) => Look::Constant,
        _ => Look::Label,
    }
}

fn is_constant_phrase(value: &[u8]) -> bool {
    split_words(value)
        .all(|word| CONSTANT_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

/// Whether the value is the key, or the key without a prefix: the word `lock`, or a client's own.
#[inline(always)]
pub fn repeats_key(value: &[u8], key: &[u8]) -> bool {
    let value = unwrapped(value);
    unwrapped(key).strip_suffix(value).is_some_and(|prefix| is_only_prefixed(prefix, value))
}

#[cold]
fn is_only_prefixed(prefix: &[u8], value: &[u8]) -> bool {
    match prefix {
        [] => true,
        [.., last] => {
            !is_word_byte(*last)
                && value.len() >= 4
                && words(prefix)
                    .last()
                    .into_iter()
                    .chain(&words(value))
                    .any(|word| is_lock_word(word))
                && !value.iter().all(u8::is_ascii_digit)
        }
    }
}

/// Whether `name` is made from `other`, as `queue:{lock:7}` is from `lock:7`.
pub fn is_derived(name: &[u8], other: &[u8]) -> bool {
    let apart = |byte: Option<&u8>| byte.is_none_or(|byte| !is_word_byte(*byte));
    name.len() > other.len()
        && !other.is_empty()
        && name
            .find_iter(other)
            .any(|at| apart(name[..at].last()) && apart(name.get(at + other.len())))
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
            }
        }
    }

    #[test]
    fn shapes_hide_what_varies() {
        let cases = [
            ("lock:order:17", "lock:order:*"),
            ("{order17}:lock", "{order*}:lock"),
            ("lock:0b6f7e1c-beef-4c0e-9a3d-abcdefabcdef:x", "lock:*:x"),
            ("ip:10.0.0.1:2", "ip:*:*"),
            ("job:x7Gq9z", "job:*"),
            ("s3Lock", "*lock*"),
            ("feed", "feed"),
            ("", ""),
        ];
        let mut shape = Vec::new();
        for (key, expected) in cases {
            write_shape(key.as_bytes(), &mut shape);
            assert_eq!(shape.as_bstr(), expected);
        }
    }
}
