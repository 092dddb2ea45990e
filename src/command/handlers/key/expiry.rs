//! Leases: the `EXPIRE` and `TTL` families.

use crate::command::handlers::prelude::*;
use crate::store::Notification;

const fn setter(name: &'static str, syntax: &'static str, unit: TimeUnit) -> Command {
    Command::new(name, -3, Flags::WRITE_FAST, Keys::FIRST, expire)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Expire(unit))
        .doc(syntax, "Gives a key a lease, if a condition holds.")
}

const fn getter(name: &'static str, summary: &'static str, handler: Handler) -> Command {
    Command::new(name, 2, Flags::READ_FAST, Keys::FIRST, handler)
        .effect(KeyEffect::ProbeLease)
        .doc("key", summary)
}

register!(Group::Generic, COMMANDS);

const COMMANDS: &[Command] = &[
    setter("expire", "key seconds [NX | XX | GT | LT]", TimeUnit::Seconds),
    setter("pexpire", "key milliseconds [NX | XX | GT | LT]", TimeUnit::Milliseconds),
    setter("expireat", "key unix-seconds [NX | XX | GT | LT]", TimeUnit::UnixSeconds),
    setter("pexpireat", "key unix-milliseconds [NX | XX | GT | LT]", TimeUnit::UnixMilliseconds),
    getter("ttl", "Answers the seconds left of a lease.", |call, args| {
        ttl(call, args, TimeUnit::Seconds)
    }),
    getter("pttl", "Answers the milliseconds left of a lease.", |call, args| {
        ttl(call, args, TimeUnit::Milliseconds)
    }),
    getter("expiretime", "Answers when a lease ends, in seconds.", |call, args| {
        ttl(call, args, TimeUnit::UnixSeconds)
    }),
    getter("pexpiretime", "Answers when a lease ends, in milliseconds.", |call, args| {
        ttl(call, args, TimeUnit::UnixMilliseconds)
    }),
    Command::new("persist", 2, Flags::WRITE_FAST, Keys::FIRST, persist)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Persist)
        .doc("key", "Removes a key's lease."),
];

impl TimeUnit {
    /// The deadline for a command that, like `SET`, takes no amount below one.
    #[inline(always)]
    pub fn positive_deadline(self, call: &Call, amount: &[u8]) -> Result<i64, Error> {
        match args::integer(amount)? {
            ..=0 => Err(Error::bad_expiry(call.row.name)),
            amount => self.deadline(call, amount),
        }
    }

    #[inline]
    pub fn deadline(self, call: &Call, amount: i64) -> Result<i64, Error> {
        let deadline_ms = amount
            .checked_mul(self.step_ms())
            .and_then(|ms| ms.checked_add(self.origin_ms(call.keys.now.ms)));
        deadline_ms.ok_or_else(|| Error::bad_expiry(call.row.name))
    }

    /// A deadline that has not passed, as the commands on fields give it.
    pub fn rounded_up(self, call: &Call, deadline_ms: i64) -> i64 {
        ((deadline_ms - self.origin_ms(call.keys.now.ms)) as u64).div_ceil(self.step_ms() as u64)
            as i64
    }
}

#[derive(Default)]
pub struct Conditions {
    no_lease: bool,
    has_lease: bool,
    later: bool,
    sooner: bool,
}

impl Conditions {
    #[inline]
    fn parse(words: &[&[u8]]) -> Result<Self, Error> {
        let mut wanted = Self::default();
        for word in words {
            wanted.add(word).ok_or_else(|| Error::quoting("ERR Unsupported option ", word, ""))?;
        }
        if wanted.no_lease && (wanted.has_lease || wanted.later || wanted.sooner) {
            return Err(Error::new(
                "ERR NX and XX, GT or LT options at the same time are not compatible",
            ));
        }
        if wanted.later && wanted.sooner {
            return Err(Error::new("ERR GT and LT options at the same time are not compatible"));
        }
        Ok(wanted)
    }

    /// `None` if the word is no condition.
    pub fn add(&mut self, word: &[u8]) -> Option<()> {
        match &word.to_ascii_lowercase()[..] {
            b"nx" => self.no_lease = true,
            b"xx" => self.has_lease = true,
            b"gt" => self.later = true,
            b"lt" => self.sooner = true,
            _ => return None,
        }
        Some(())
    }

    pub fn count(&self) -> usize {
        [self.no_lease, self.has_lease, self.later, self.sooner].into_iter().map(usize::from).sum()
    }

    /// What has no lease counts as lasting for ever.
    pub fn allow(&self, current_ms: Option<i64>, new_ms: i64) -> bool {
        match current_ms {
            None => !self.has_lease && !self.later,
            Some(current_ms) => {
                !self.no_lease
                    && (!self.later || new_ms > current_ms)
                    && (!self.sooner || new_ms < current_ms)
            }
        }
    }
}

fn expire(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let KeyEffect::Expire(unit) = call.row.effect else { unreachable!("`setter` gives it") };
    let conditions = Conditions::parse(&args[3..])?;
    let deadline_ms = unit.deadline(call, args::integer(args[2])?)?;
    let allowed = call
        .keys
        .deadline_ms(args[1])
        .is_some_and(|current| conditions.allow(current, deadline_ms));
    if allowed {
        renew(call, args[1], deadline_ms);
    }
    call.reply.integer(allowed.into());
    Ok(())
}

/// A deadline that is not ahead deletes the key.
#[inline]
pub fn renew(call: &mut Call, key: &[u8], deadline_ms: i64) {
    if deadline_ms <= call.keys.now.ms {
        call.keys.remove(key, Notification::DEL);
    } else {
        call.keys.set_deadline(key, Some(deadline_ms));
    }
}

/// Whether the key had one.
pub fn clear_lease(call: &mut Call, key: &[u8]) -> bool {
    let leased = call.keys.deadline_ms(key).flatten().is_some();
    if leased {
        call.keys.set_deadline(key, None);
    }
    leased
}

fn persist(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let cleared = clear_lease(call, args[1]);
    call.reply.integer(cleared.into());
    Ok(())
}

fn ttl(call: &mut Call, args: &[&[u8]], unit: TimeUnit) -> CommandResult {
    let step = unit.step_ms() as u64;
    let answer = match call.keys.deadline_ms(args[1]) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline_ms)) => {
            (((deadline_ms - unit.origin_ms(call.keys.now.ms)) as u64 + step / 2) / step) as i64
        }
    };
    call.reply.integer(answer);
    Ok(())
}
