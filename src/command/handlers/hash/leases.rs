//! Leases on single fields: the `HEXPIRE` and `HTTL` families, `HGETEX` and `HSETEX`.

use super::arguments::{self, Access, FieldOptions};
use crate::command::handlers::prelude::*;
use crate::store::collection::Hash;
use crate::store::{Edit, Lease};

const fn setter(name: &'static str, syntax: &'static str, unit: TimeUnit) -> Command {
    Command::new(name, -6, Flags::WRITE_FAST, Keys::FIRST, hexpire)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::ExpireFields(unit))
        .doc(syntax, "Gives fields a lease, if a condition holds.")
}

const fn getter(name: &'static str, summary: &'static str, handler: Handler) -> Command {
    Command::new(name, -5, Flags::READ_FAST, Keys::FIRST, handler)
        .effect(KeyEffect::None)
        .doc("key FIELDS numfields field [field ...]", summary)
}

register!(Group::Hash, COMMANDS);

const COMMANDS: &[Command] = &[
    setter(
        "hexpire",
        "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        TimeUnit::Seconds,
    ),
    setter(
        "hpexpire",
        "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        TimeUnit::Milliseconds,
    ),
    setter(
        "hexpireat",
        "key unix-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        TimeUnit::UnixSeconds,
    ),
    setter(
        "hpexpireat",
        "key unix-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        TimeUnit::UnixMilliseconds,
    ),
    getter("httl", "Answers the seconds left of fields' leases.", |call, args| {
        httl(call, args, TimeUnit::Seconds)
    }),
    getter("hpttl", "Answers the milliseconds left of fields' leases.", |call, args| {
        httl(call, args, TimeUnit::Milliseconds)
    }),
    getter("hexpiretime", "Answers when fields' leases end, in seconds.", |call, args| {
        httl(call, args, TimeUnit::UnixSeconds)
    }),
    getter("hpexpiretime", "Answers when fields' leases end, in milliseconds.", |call, args| {
        httl(call, args, TimeUnit::UnixMilliseconds)
    }),
    Command::new("hpersist", -5, Flags::WRITE_FAST, Keys::FIRST, hpersist)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::PersistFields)
        .doc("key FIELDS numfields field [field ...]", "Removes fields' leases."),
    Command::new("hgetex", -5, Flags::WRITE_FAST, Keys::FIRST, hgetex)
        .effect(KeyEffect::GetFieldsWithLease)
        .doc(
            "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST] \
             FIELDS numfields field [field ...]",
            "Reads fields, and sets or removes their leases.",
        ),
    Command::new("hsetex", -6, Flags::GROW_FAST, Keys::FIRST, hsetex)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::SetFieldsWithOptions)
        .doc(
            "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | \
             KEEPTTL] FIELDS numfields field value [field value ...]",
            "Sets fields with a lease, if none or all exist.",
        ),
];

// What the commands answer for each field.
const NO_FIELD: i64 = -2;
const NO_LEASE: i64 = -1;
const NOT_ALLOWED: i64 = 0;
const CHANGED: i64 = 1;
const REMOVED: i64 = 2;

/// One change to the leases of some fields, and the fields that it has been made to.
struct LeaseChange<'a> {
    lease: Lease,
    /// The deadline is not ahead, which removes a field.
    removes: bool,
    fields: Vec<&'a [u8]>,
}

impl<'a> LeaseChange<'a> {
    fn new(call: &Call, lease: Lease) -> Self {
        let removes = matches!(lease, Lease::Until(deadline_ms) if deadline_ms <= call.keys.now.ms);
        Self { lease, removes, fields: Vec::new() }
    }

    fn apply(&mut self, hash: &mut Hash, field: &'a [u8]) -> i64 {
        let answer = match self.lease {
            _ if hash.get(field).is_none() => NO_FIELD,
            Lease::None if hash.clear_lease(field) => CHANGED,
            Lease::None | Lease::Keep => NO_LEASE,
            Lease::Until(_) if self.removes => {
                hash.remove(field);
                REMOVED
            }
            Lease::Until(deadline_ms) => {
                hash.set_lease(field, deadline_ms);
                CHANGED
            }
        };
        self.fields.extend((answer >= CHANGED).then_some(field));
        answer
    }

    fn announce(self, hash: &mut Edit<'_, '_, Hash>) {
        let event = match self.lease {
            Lease::Until(_) if self.removes => "hdel",
            Lease::Until(_) => "hexpire",
            Lease::None | Lease::Keep => "hpersist",
        };
        hash.changed_fields(event, &self.fields);
    }
}

fn hexpire(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let KeyEffect::ExpireFields(unit) = call.row.effect else { unreachable!("`setter` gives it") };
    call.keys.read::<Hash>(args[1])?;
    let deadline_ms = arguments::deadline(call, unit, args[2])?;
    let (fields, conditions) = arguments::fields_and_condition(&args[3..])?;
    change_each(call, args[1], fields, Lease::Until(deadline_ms), |current_ms| {
        conditions.allow(current_ms, deadline_ms)
    })
}

fn hpersist(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.keys.read::<Hash>(args[1])?;
    change_each(call, args[1], arguments::only_fields(args)?, Lease::None, |_| true)
}

/// `allows` is given a field's present deadline.
fn change_each(
    call: &mut Call,
    key: &[u8],
    fields: &[&[u8]],
    lease: Lease,
    allows: impl Fn(Option<i64>) -> bool,
) -> CommandResult {
    let mut change = LeaseChange::new(call, lease);
    let hash = call.keys.edit::<Hash>(key)?;
    call.reply.array(fields.len());
    let Some(mut hash) = hash else {
        fields.iter().for_each(|_| call.reply.integer(NO_FIELD));
        return Ok(());
    };
    for field in fields {
        let is_allowed = hash.deadline_ms(field).is_none_or(&allows);
        call.reply.integer(if is_allowed { change.apply(&mut hash, field) } else { NOT_ALLOWED });
    }
    change.announce(&mut hash);
    Ok(())
}

fn httl(call: &mut Call, args: &[&[u8]], unit: TimeUnit) -> CommandResult {
    let hash = call.keys.read::<Hash>(args[1])?;
    let fields = arguments::only_fields(args)?;
    call.reply.array(fields.len());
    for field in fields {
        let answer = match hash.and_then(|hash| hash.deadline_ms(field)) {
            None => NO_FIELD,
            Some(None) => NO_LEASE,
            Some(Some(deadline_ms)) => unit.rounded_up(call, deadline_ms),
        };
        call.reply.integer(answer);
    }
    Ok(())
}

fn hgetex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.keys.read::<Hash>(args[1])?;
    let FieldOptions { words, lease, .. } = FieldOptions::parse(call, &args[2..], Access::Get)?;
    let mut change = LeaseChange::new(call, lease);
    call.reply.array(words.len());
    let Some(mut hash) = call.keys.edit::<Hash>(args[1])? else {
        words.iter().for_each(|_| call.reply.null());
        return Ok(());
    };
    for field in words {
        call.reply.bulk_or_null(hash.get(field));
        change.apply(&mut hash, field);
    }
    change.announce(&mut hash);
    Ok(())
}

fn hsetex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let FieldOptions { words, must_exist, lease } =
        FieldOptions::parse(call, &args[2..], Access::Set)?;
    let (fields, mut change) = (words.iter().step_by(2), LeaseChange::new(call, lease));
    let mut hash = call.keys.edit_or_create::<Hash>(args[1])?;
    let is_met =
        must_exist.is_none_or(|must| fields.clone().all(|f| hash.get(f).is_some() == must));
    call.reply.integer(is_met.into());
    if is_met {
        for [field, value] in words.as_chunks().0 {
            hash.update(field, value);
            change.apply(&mut hash, field);
        }
        hash.changed_fields("hset", fields);
        // A lease that goes with the old value is no event of its own.
        if lease != Lease::None {
            change.announce(&mut hash);
        }
    }
    Ok(())
}
