//! Taking, renewing and releasing a string lock: the `SET` family, `GETEX` and `DELEX`.

use crate::command::handlers::key::expiry;
use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;
use crate::store::{Keyspace, Lease, Notification, Record};

const STORE: Flags = Flags::GROW.union(Flags::UNTIMED);

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("set", -3, STORE, Keys::FIRST, set).effect(KeyEffect::Set).uses_by_options(key_flags_of_set).doc(
        "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
        "Stores a string, if a condition holds, with or without a lease.",
    ),
    Command::new("setnx", 3, Flags::GROW_FAST, Keys::FIRST, setnx)
        .uses(KeyFlags::CREATES).effect(KeyEffect::SetIfAbsent)
        .doc("key value", "Stores a string if the key is free."),
    Command::new("setex", 4, STORE, Keys::FIRST, |call, args| {
        setex(call, args, TimeUnit::Seconds)
    })
        .uses(KeyFlags::OVERWRITES).effect(KeyEffect::SetWithLease(TimeUnit::Seconds))
    .doc("key seconds value", "Stores a string with a lease."),
    Command::new("psetex", 4, STORE, Keys::FIRST, |call, args| {
        setex(call, args, TimeUnit::Milliseconds)
    })
        .uses(KeyFlags::OVERWRITES).effect(KeyEffect::SetWithLease(TimeUnit::Milliseconds))
    .doc("key milliseconds value", "Stores a string with a lease."),
    Command::new("getset", 3, Flags::GROW_FAST, Keys::FIRST, getset).effect(KeyEffect::Swap)
        .doc("key value", "Stores a string and answers the old one."),
    Command::new("mset", -3, Flags::GROW, Keys::range(1, -1, 2), mset)
        .uses(KeyFlags::OVERWRITES).effect(KeyEffect::SetMany)
        .doc("key value [key value ...]", "Stores several strings."),
    Command::new("msetnx", -3, Flags::GROW, Keys::range(1, -1, 2), setnx)
        .uses(KeyFlags::CREATES).effect(KeyEffect::SetManyIfAbsent)
        .doc("key value [key value ...]", "Stores several strings if all the keys are free."),
    Command::new("msetex", -4, Flags::GROW, Keys { counted_step: 2, ..Keys::counted(1) }, msetex)
        .uses(KeyFlags::OVERWRITES).effect(KeyEffect::SetManyWithOptions)
        .doc(
            "numkeys key value [key value ...] [NX | XX] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
            "Stores several strings with one lease.",
        ),
    Command::new("getex", -2, Flags::WRITE_FAST, Keys::FIRST, getex).effect(KeyEffect::GetWithLease).doc(
        "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST]",
        "Answers a string and changes its lease.",
    ),
    Command::new("delex", -2, Flags::WRITE_FAST, Keys::FIRST, delex).effect(KeyEffect::DeleteIf).uses(KeyFlags::DELETES).uses_by_options(key_flags_of_delex).doc(
        "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
        "Deletes a key if its value passes a test.",
    ),
    Command::new("digest", 2, Flags::READ_FAST, Keys::FIRST, digest).effect(KeyEffect::Inspect)
        .doc("key", "Answers a string's XXH3 hash."),
];

const SET: Notification = Notification::string("set");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Absent,
    Present,
}

/// A test of the current value, or of its digest.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Comparison {
    by_digest: bool,
    equal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Expiry {
    Timed(TimeUnit),
    Keep,
    Persist,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Word {
    Presence(Presence),
    Comparison(Comparison),
    Expiry(Expiry),
    Get,
}

impl Word {
    #[inline(always)]
    fn parse(word: &[u8]) -> Option<Self> {
        let &[first, b'x' | b'X'] = word else { return Self::parse_long(word) };
        // That bit makes a letter lower case, and makes nothing else a letter.
        Some(match first | 0x20 {
            b'n' => Self::Presence(Presence::Absent),
            b'x' => Self::Presence(Presence::Present),
            b'e' => Self::Expiry(Expiry::Timed(TimeUnit::Seconds)),
            b'p' => Self::Expiry(Expiry::Timed(TimeUnit::Milliseconds)),
            _ => return None,
        })
    }

    #[inline(never)]
    fn parse_long(word: &[u8]) -> Option<Self> {
        let comparison = |by_digest, equal| Self::Comparison(Comparison { by_digest, equal });
        let mut lower = [0; "keepttl".len()];
        let lower = lower.get_mut(..word.len())?;
        lower.iter_mut().zip(word).for_each(|(lower, letter)| *lower = letter.to_ascii_lowercase());
        Some(match &*lower {
            b"ifeq" => comparison(false, true),
            b"ifne" => comparison(false, false),
            b"ifdeq" => comparison(true, true),
            b"ifdne" => comparison(true, false),
            b"exat" => Self::Expiry(Expiry::Timed(TimeUnit::UnixSeconds)),
            b"pxat" => Self::Expiry(Expiry::Timed(TimeUnit::UnixMilliseconds)),
            b"keepttl" => Self::Expiry(Expiry::Keep),
            b"persist" => Self::Expiry(Expiry::Persist),
            b"get" => Self::Get,
            _ => return None,
        })
    }
}

/// As in Redis, an option counts here even where it stands as another's value.
fn key_flags_of_set(args: &[&[u8]]) -> KeyFlags {
    let mut words = args[3..].iter().filter_map(|word| Word::parse(word));
    if words.clone().any(|word| word == Word::Get) {
        KeyFlags::READS_AND_UPDATES
    } else if words.any(|word| matches!(word, Word::Comparison(_))) {
        KeyFlags::UPDATES
    } else {
        KeyFlags::OVERWRITES
    }
}

fn key_flags_of_delex(args: &[&[u8]]) -> KeyFlags {
    let compares =
        args[2..].iter().any(|word| matches!(Word::parse(word), Some(Word::Comparison(_))));
    if compares { KeyFlags::DELETES } else { KeyFlags::REMOVES }
}

impl Comparison {
    /// A missing key is unequal to everything.
    fn holds(self, current: Option<&[u8]>, operand: &[u8]) -> Result<bool, Error> {
        let same = match current {
            None => false,
            Some(_) if self.by_digest && operand.len() != 16 => {
                return Err(Error::new("ERR must be exactly 16 hexadecimal characters"));
            }
            Some(value) if self.by_digest => args::is(operand, &digest_of(value)),
            Some(value) => value == operand,
        };
        Ok(same == self.equal)
    }
}

#[derive(Default)]
struct Options<'a> {
    presence: Option<Presence>,
    comparison: Option<(Comparison, &'a [u8])>,
    expiry: Option<(Expiry, &'a [u8])>,
    get: bool,
}

impl<'a> Options<'a> {
    /// An option may be repeated, and the last counts, but may not meet a rival. As in Redis, `NX`
    /// and `XX` rival a comparison only if they come first.
    #[inline]
    fn parse(words: &[&'a [u8]], allowed: impl Fn(Word) -> bool) -> Result<Self, Error> {
        let (mut options, mut words) = (Self::default(), words.iter().copied());
        while let Some(word) = words.next() {
            let mut operand = || words.next().ok_or(Error::SYNTAX);
            let clashes = match Word::parse(word)
                .filter(|word| allowed(*word))
                .ok_or(Error::SYNTAX)?
            {
                Word::Presence(new) => options.presence.replace(new).is_some_and(|old| old != new),
                Word::Comparison(new) => {
                    let old = options.comparison.replace((new, operand()?));
                    options.presence.is_some() || old.is_some_and(|(old, _)| old != new)
                }
                Word::Expiry(new) => {
                    let amount = if let Expiry::Timed(_) = new { operand()? } else { b"" };
                    options.expiry.replace((new, amount)).is_some_and(|(old, _)| old != new)
                }
                Word::Get => {
                    options.get = true;
                    false
                }
            };
            if clashes {
                return Err(Error::SYNTAX);
            }
        }
        Ok(options)
    }

    #[inline(always)]
    fn lease(&self, call: &Call) -> Result<Lease, Error> {
        match self.expiry {
            Some((Expiry::Timed(unit), amount)) => {
                unit.positive_deadline(call, amount).map(Lease::Until)
            }
            Some((Expiry::Keep, _)) => Ok(Lease::Keep),
            Some((Expiry::Persist, _)) | None => Ok(Lease::None),
        }
    }

    #[inline]
    fn allows(&self, call: &Call, key: &[u8]) -> bool {
        self.presence.is_none_or(|wanted| (wanted == Presence::Present) == call.keys.exists(key))
    }
}

/// A lease that has ended already deletes instead.
#[inline]
pub fn store(call: &mut Call, key: &[u8], value: &[u8], lease: Lease) {
    match lease {
        Lease::Until(deadline_ms) if deadline_ms <= call.keys.now.ms => {
            call.keys.remove(key, Notification::DEL);
        }
        Lease::Until(_) => {
            call.keys.put(key, Record::string(key, value), lease, SET);
            call.keys.announce(key, Notification::LEASED);
        }
        Lease::None | Lease::Keep => call.keys.put(key, Record::string(key, value), lease, SET),
    }
}

fn set(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let key = args[1];
    let options =
        Options::parse(&args[3..], |word| !matches!(word, Word::Expiry(Expiry::Persist)))?;
    let lease = options.lease(call)?;
    if let Options { presence: Some(Presence::Absent), comparison: None, get: false, .. } = options
        && let Lease::Until(deadline_ms) = lease
        && deadline_ms > call.keys.now.ms
    {
        if call.keys.put_if_free(key, args[2], deadline_ms, SET) {
            call.reply.ok()
        } else {
            call.reply.null()
        }
        return Ok(());
    }
    set_with(call, key, args[2], &options, lease)
}

#[inline(never)]
fn set_with(
    call: &mut Call,
    key: &[u8],
    value: &[u8],
    options: &Options,
    lease: Lease,
) -> CommandResult {
    let mut allowed = options.allows(call, key);
    if let Some((comparison, operand)) = options.comparison {
        let current = call.keys.string(key)?;
        allowed = allowed && comparison.holds(current, operand)?;
    }
    match (options.get, allowed) {
        (true, _) => call.reply.bulk_or_null(call.keys.string(key)?),
        (false, true) => call.reply.ok(),
        (false, false) => call.reply.null(),
    }
    if allowed {
        store(call, key, value, lease);
    }
    Ok(())
}

fn setnx(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let options = Options { presence: Some(Presence::Absent), ..Options::default() };
    let stored = store_all(call, &args[1..], &options)?;
    call.reply.integer(stored.into());
    Ok(())
}

fn setex(call: &mut Call, args: &[&[u8]], unit: TimeUnit) -> CommandResult {
    let deadline_ms = unit.positive_deadline(call, args[2])?;
    store(call, args[1], args[3], Lease::Until(deadline_ms));
    call.reply.ok();
    Ok(())
}

fn getset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.string(args[1])?);
    store(call, args[1], args[2], Lease::None);
    Ok(())
}

fn mset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    store_all(call, &args[1..], &Options::default())?;
    call.reply.ok();
    Ok(())
}

fn msetex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = parse_integer(args[1]).filter(|count| (1..=i32::MAX.into()).contains(count));
    let count = count.ok_or(Error::new("ERR invalid numkeys value"))? as usize;
    let (pairs, rest) = args[2..]
        .split_at_checked(2 * count)
        .ok_or(Error::new("ERR wrong number of key-value pairs"))?;
    let allowed =
        |word| matches!(word, Word::Presence(_) | Word::Expiry(Expiry::Timed(_) | Expiry::Keep));
    let stored = store_all(call, pairs, &Options::parse(rest, allowed)?)?;
    call.reply.integer(stored.into());
    Ok(())
}

/// Stores all the pairs or none.
fn store_all(call: &mut Call, pairs: &[&[u8]], options: &Options<'_>) -> Result<bool, Error> {
    let (pairs, []) = pairs.as_chunks::<2>() else { return Err(Error::arity(call.row.name)) };
    let lease = options.lease(call)?;
    let allowed = pairs.iter().all(|[key, _]| options.allows(call, key));
    if allowed {
        for [key, value] in pairs {
            match lease {
                // Unlike `SET`, `MSETEX` announces the lease first.
                Lease::Until(deadline_ms) if deadline_ms > call.keys.now.ms => {
                    let leased =
                        |keys: &mut Keyspace<'_>, _| keys.announce(key, Notification::LEASED);
                    call.keys.put_after(key, Record::string(key, value), lease, SET, leased);
                }
                _ => store(call, key, value, lease),
            }
        }
    }
    Ok(allowed)
}

fn getex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let key = args[1];
    let options = Options::parse(&args[2..], |word| {
        matches!(word, Word::Expiry(Expiry::Timed(_) | Expiry::Persist))
    })?;
    let Some(value) = call.keys.string(key)? else {
        call.reply.null();
        return Ok(());
    };
    let lease = options.lease(call)?;
    call.reply.bulk(value);
    match lease {
        Lease::Until(deadline_ms) => expiry::renew(call, key, deadline_ms),
        _ if options.expiry.is_some() => _ = expiry::clear_lease(call, key),
        _ => {}
    }
    Ok(())
}

fn delex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let key = args[1];
    let allowed = match args[2..] {
        [] => true,
        [condition, operand] => match call.keys.string(key) {
            Err(_) => {
                return Err(Error::new(
                    "ERR Key should be of string type if conditions are specified",
                ));
            }
            Ok(None) => false,
            Ok(current) => match Word::parse(condition) {
                Some(Word::Comparison(comparison)) => comparison.holds(current, operand)?,
                _ => {
                    return Err(Error::new(
                        "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE",
                    ));
                }
            },
        },
        _ => return Err(Error::arity("delex")),
    };
    let deleted = allowed && call.keys.remove(key, Notification::DEL);
    call.reply.integer(deleted.into());
    Ok(())
}

fn digest(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.string(args[1])?.map(digest_of));
    Ok(())
}

fn digest_of(value: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(value))
}
