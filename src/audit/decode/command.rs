//! What one command did to each of its keys, by the effect that its row gives.

use std::sync::atomic::{AtomicBool, Ordering};

use super::builder::StepBuilder;
use super::operation::Operation::{self, *};
use super::operation::{Expiry, SetCondition};
use super::options::{self, Options};
use super::reply::SeenReply;
use crate::audit::event;
use crate::audit::recognize::is_owner_field;
use crate::node::audit::Executed;
use crate::node::key_effect::KeyEffect;
use crate::node::time_unit::TimeUnit;
use crate::resp::parse_integer;

/// The member that Symfony's lock keeps beside its holder's, unless that is a reader.
const WRITE_MARK: &[u8] = b"__write__";

pub struct CommandDecoder<'a> {
    pub executed: &'a Executed<'a>,
    pub reply: SeenReply<'a>,
    pub step: &'a mut StepBuilder,
    /// The fields of hashes are followed as keys only once some client has claimed one.
    pub follows_fields: &'a AtomicBool,
}

impl<'a> CommandDecoder<'a> {
    /// `None` where the arguments are not as the effect says, and nothing more is noted.
    #[inline]
    pub fn decode(&mut self) -> Option<()> {
        let (args, reply, done) = (self.executed.args, self.reply, self.reply.affirms());
        let (key, rest) = (*args.get(1)?, &args[2..]);
        if let Some(error) = reply.error() {
            return self.decode_failure(error);
        }
        match self.executed.effect {
            KeyEffect::Set => self.set(key, rest.first()?, self.options(&rest[1..], 0)),
            KeyEffect::Get => self.add(key, Read { found: done, value: reply.text() }),
            KeyEffect::Delete => self.add_to_each_key(Delete { done }),
            KeyEffect::Read => self.add_to_each_key(ReadData),
            KeyEffect::Update => self.add_to_each_key(Update),
            KeyEffect::Store => self.add_in_turn(&[Update]),
            KeyEffect::ReadAndStore => self.add_in_turn(&[ReadData, Update]),
            KeyEffect::Remove | KeyEffect::PopOrWait if done => self.add_to_each_key(Trim),
            KeyEffect::Remove | KeyEffect::PopOrWait => {}
            KeyEffect::GetMany => {
                for (key, item) in args[1..].iter().zip(reply.items()) {
                    self.add(key, Read { found: item.affirms(), value: item.text() });
                }
            }
            KeyEffect::Inspect => {
                self.add(key, Read { found: done && reply.text() != Some(b""), value: None });
            }
            KeyEffect::Probe => {
                self.add_to_each_key(Probe { found: done && reply.status() != Some(b"none") });
            }
            KeyEffect::ProbeLease => self.add(key, Probe { found: reply.integer() != Some(-2) }),
            KeyEffect::SetIfAbsent => self.store(key, rest.first()?, SetCondition::Absent, done),
            KeyEffect::SetWithLease(unit) => {
                self.store(key, rest.last()?, SetCondition::Always, true);
                self.add(key, self.expire(self.expiry(unit, rest.first()?)?, true));
            }
            KeyEffect::Swap => {
                self.store(key, rest.first()?, SetCondition::Always, true);
                self.add(key, Swap { old: reply.text() });
            }
            KeyEffect::SetMany => self.store_pairs(&args[1..], SetCondition::Always, None),
            KeyEffect::SetManyIfAbsent => self.store_pairs(&args[1..], SetCondition::Absent, None),
            KeyEffect::SetManyWithOptions => {
                let count = usize::try_from(parse_integer(key)?).ok()?;
                let (pairs, options) = rest.split_at_checked(count.checked_mul(2)?)?;
                let options = self.options(options, 0);
                self.store_pairs(pairs, options.condition, options.expiry);
            }
            // The write does not wait for the caller to look at the value, so the read is no check.
            KeyEffect::GetWithLease => match self.options(rest, 0).expiry {
                Some(expiry) => {
                    let expire = self.expire(expiry, done);
                    self.step.on(self.executed, key).add(ReadData).add(expire);
                }
                None => self.add(key, Read { found: done, value: reply.text() }),
            },
            KeyEffect::Count => {
                let is_negative = args.get(2).is_some_and(|by| by.starts_with(b"-"));
                let is_down = args[0][0].eq_ignore_ascii_case(&b'd') != is_negative;
                self.add(key, Count { total: reply.integer()?, is_down });
            }
            KeyEffect::DeleteIf => {
                self.compare(key, &self.options(rest, 0));
                self.add(key, Delete { done });
            }
            KeyEffect::Expire(unit) => {
                self.add(key, self.expire(self.expiry(unit, rest.first()?)?, done));
            }
            KeyEffect::Persist => self.add(key, self.expire(Expiry::Never, done)),
            KeyEffect::LockAcquire | KeyEffect::LockExtend | KeyEffect::LockRelease => {
                return self.decode_native(key, rest);
            }
            _ => return self.decode_collection(key, rest),
        }
        Some(())
    }

    #[inline(never)]
    fn decode_collection(&mut self, key: &'a [u8], rest: &'a [&'a [u8]]) -> Option<()> {
        let (reply, done) = (self.reply, self.reply.affirms());
        match self.executed.effect {
            KeyEffect::AddScoredMember if rest.last() == Some(&WRITE_MARK) => {
                self.add(key, Exclusive)
            }
            KeyEffect::GetField | KeyEffect::HasField | KeyEffect::RemoveFields
                if rest == [WRITE_MARK] => {}
            KeyEffect::GetField => self.read_field(rest.first()?, !reply.is_nil(), true),
            KeyEffect::HasField => self.read_field(rest.first()?, done, false),
            KeyEffect::SetFields => self.put_fields(rest, SetCondition::Always, true, None),
            KeyEffect::SetFieldIfAbsent => self.put_fields(rest, SetCondition::Absent, done, None),
            KeyEffect::SetFieldsWithOptions => {
                let options = self.options(rest, 2);
                self.put_fields(options.fields, options.condition, done, options.expiry);
            }
            KeyEffect::GetFieldsWithLease => {
                let options = self.options(rest, 1);
                self.add(key, Read { found: done, value: None });
                self.expire_fields(options.fields, options.expiry?);
            }
            KeyEffect::ExpireFields(unit) => {
                let (amount, options) = rest.split_first()?;
                self.expire_fields(self.options(options, 1).fields, self.expiry(unit, amount)?);
            }
            KeyEffect::PersistFields => {
                self.expire_fields(self.options(rest, 1).fields, Expiry::Never);
            }
            KeyEffect::CountField => {
                let (field, by) = (rest.first()?, parse_integer(rest.get(1)?)?);
                self.step.on(self.executed, key).add(Field(field)).add(CountField {
                    field,
                    by,
                    total: reply.integer()?,
                });
            }
            KeyEffect::RemoveFields => self.remove_fields(rest, done),
            KeyEffect::GetAndRemoveFields => {
                let done = reply.items().any(|item| item.affirms());
                self.remove_fields(self.options(rest, 1).fields, done);
            }
            KeyEffect::AddMember | KeyEffect::AddScoredMember => {
                let (field, before) = rest.split_last()?;
                self.step.on(self.executed, key).add(Field(field)).add(Put {
                    field,
                    value: None,
                    if_absent: false,
                    done,
                });
                if self.executed.effect == KeyEffect::AddScoredMember {
                    self.add(key, Score(options::score(before.last()?)?));
                }
            }
            KeyEffect::RemoveByScore if done => {
                let (from, to) = (options::score(rest.first()?)?, options::score(rest.get(1)?)?);
                self.add(key, TrimScores(from, to));
            }
            _ => {}
        }
        Some(())
    }

    #[inline(never)]
    fn decode_native(&mut self, key: &[u8], rest: &[&[u8]]) -> Option<()> {
        let (done, effect) = (self.reply.affirms(), self.executed.effect);
        let lease = |ms: &[u8]| self.expiry(TimeUnit::Milliseconds, ms);
        let write = match effect {
            KeyEffect::LockAcquire => Expire { expiry: lease(rest.first()?)?, done },
            KeyEffect::LockExtend => Expire { expiry: lease(rest.get(1)?)?, done },
            _ => Delete { done },
        };
        self.add(key, Form(event::Form::Native));
        if effect != KeyEffect::LockAcquire {
            self.step.on(self.executed, key).add(Compare).add(Name(rest.first()?)).add(write);
            return Some(());
        }
        let mut digits = itoa::Buffer::new();
        let fence = self.reply.integer().map_or("", |fence| digits.format(fence)).as_bytes();
        self.add(key, Set { value: fence, condition: SetCondition::Absent, done });
        done.then(|| self.add(key, write))
    }

    #[cold]
    fn decode_failure(&mut self, error: &[u8]) -> Option<()> {
        let (args, effect) = (self.executed.args, self.executed.effect);
        let takes = match effect {
            KeyEffect::Set => self.options(args.get(3..)?, 0).condition == SetCondition::Absent,
            _ => effect == KeyEffect::SetIfAbsent,
        };
        if error.starts_with(b"WRONGTYPE") {
            use KeyEffect::{Get, GetField, HasField, Inspect, Probe};
            let reads =
                matches!(effect, KeyEffect::Read | Get | GetField | HasField | Inspect | Probe);
            self.add(args[1], WrongType { writes: !reads });
            (effect == HasField).then(|| self.add(args[1], Name(args[2])))
        } else if takes {
            self.add(args[1], FailedTake(args.get(2)?));
            Some(())
        } else {
            let is_native = effect == KeyEffect::LockAcquire;
            is_native.then(|| {
                _ = self
                    .step
                    .on(self.executed, args[1])
                    .add(Form(event::Form::Native))
                    .add(FailedTake(b""))
            })
        }
    }

    #[inline(always)]
    fn add(&mut self, key: &[u8], operation: Operation<'_>) {
        self.step.on(self.executed, key).add(operation);
    }

    #[inline(always)]
    fn add_to_each_key(&mut self, operation: Operation<'_>) {
        match self.executed.args {
            [_, key] => self.add(key, operation),
            _ => self.add_to_many_keys(operation),
        }
    }

    #[inline(never)]
    fn add_to_many_keys(&mut self, operation: Operation<'_>) {
        self.executed.details.for_each_key(&mut |key| self.add(key, operation));
    }

    /// One operation for each of the first keys, which need not be the first arguments.
    fn add_in_turn(&mut self, mut operations: &[Operation<'_>]) {
        self.executed.details.for_each_key(&mut |key| {
            if let Some(operation) = operations.split_off_first() {
                self.add(key, *operation);
            }
        });
    }

    #[inline]
    fn options(&self, words: &'a [&'a [u8]], words_per_field: usize) -> Options<'a> {
        Options::read(words, words_per_field, self.executed.now_ms)
    }

    fn expiry(&self, unit: TimeUnit, amount: &[u8]) -> Option<Expiry> {
        options::expiry(unit, amount, self.executed.now_ms)
    }

    /// A lease that has ended already deletes the key.
    fn expire(&self, expiry: Expiry, done: bool) -> Operation<'static> {
        match expiry {
            Expiry::At(deadline_ms) if deadline_ms <= self.executed.now_ms => Delete { done },
            _ => Expire { expiry, done },
        }
    }

    #[inline]
    fn compare(&mut self, key: &[u8], options: &Options<'_>) {
        if options.condition == SetCondition::Compared {
            self.add(key, Compare);
        }
        if let Some(expected) = options.expected {
            self.add(key, Name(expected));
        }
    }

    #[inline]
    fn set(&mut self, key: &[u8], value: &[u8], options: Options<'_>) {
        let (condition, found, old) = (options.condition, self.reply.affirms(), self.reply.text());
        let done = match condition {
            _ if !options.gets => found,
            SetCondition::Always => !options.if_different || old != Some(value),
            SetCondition::Absent => !found,
            SetCondition::Compared if options.expected.is_some() => old == options.expected,
            SetCondition::Present | SetCondition::Compared => found,
        };
        self.compare(key, &options);
        let mut notes = self.step.on(self.executed, key);
        notes.add(Set { value, condition, done });
        if let Some(expiry) = options.new_lease().filter(|_| done) {
            notes.add(Expire { expiry, done });
        }
        match (options.gets, done) {
            (true, true) => _ = notes.add(Swap { old }),
            (true, false) => _ = notes.add(Read { found, value: old }),
            (false, _) => {}
        }
    }

    /// A write that leaves the key with no lease.
    #[inline(never)]
    fn store(&mut self, key: &[u8], value: &[u8], condition: SetCondition, done: bool) {
        let mut notes = self.step.on(self.executed, key);
        notes.add(Set { value, condition, done });
        if done {
            notes.add(Expire { expiry: Expiry::Never, done });
        }
    }

    fn store_pairs(&mut self, pairs: &[&[u8]], condition: SetCondition, expiry: Option<Expiry>) {
        let done = self.reply.affirms();
        for [key, value] in pairs.as_chunks().0 {
            self.store(key, value, condition, done);
            if let (Some(expiry), true) = (expiry, done) {
                self.add(key, Expire { expiry, done });
            }
        }
    }

    fn add_to_field(&mut self, field: &[u8], operation: Operation<'_>) {
        if self.follows_fields.load(Ordering::Relaxed) && !is_owner_field(field) {
            self.step.on_field(self.executed, field).add(operation);
        }
    }

    fn read_field(&mut self, field: &[u8], found: bool, shows_value: bool) {
        let (key, read) = (self.executed.args[1], Read { found, value: self.reply.text() });
        match is_owner_field(field) {
            true => _ = self.step.on(self.executed, key).add(Field(field)).add(read),
            false => {
                _ = self.step.on(self.executed, key).add(Field(field)).add(Name(field)).add(read)
            }
        }
        self.add_to_field(field, if shows_value { read } else { Probe { found } });
    }

    fn put_fields(
        &mut self,
        pairs: &[&[u8]],
        condition: SetCondition,
        done: bool,
        own_lease: Option<Expiry>,
    ) {
        let (key, if_absent) = (self.executed.args[1], condition == SetCondition::Absent);
        if if_absent && pairs.len() == 2 && !is_owner_field(pairs[0]) {
            self.follows_fields.store(true, Ordering::Relaxed);
        }
        // A field with no lease of its own goes when its hash does.
        let lease = own_lease.unwrap_or_else(|| {
            self.executed.details.deadline_ms(key).map_or(Expiry::Never, Expiry::At)
        });
        for [field, value] in pairs.as_chunks().0 {
            self.step.on(self.executed, key).add(Field(field)).add(Put {
                field,
                value: Some(value),
                if_absent,
                done,
            });
            self.add_to_field(field, Set { value, condition, done });
            if done && (is_owner_field(field) && own_lease.is_some()) {
                self.add(key, Expire { expiry: lease, done });
            } else if done {
                self.add_to_field(field, Expire { expiry: lease, done });
            }
        }
    }

    fn expire_fields(&mut self, fields: &[&[u8]], expiry: Expiry) {
        for (field, answer) in fields.iter().zip(self.reply.items()) {
            let operation = self.expire(expiry, answer.affirms());
            match is_owner_field(field) {
                true => self.add(self.executed.args[1], operation),
                false => self.add_to_field(field, operation),
            }
        }
    }

    fn remove_fields(&mut self, fields: &[&[u8]], done: bool) {
        let key = self.executed.args[1];
        match fields {
            [field] => {
                _ = self.step.on(self.executed, key).add(Field(field)).add(Remove { field, done })
            }
            _ => self.add(key, Trim),
        }
        fields.iter().for_each(|field| self.add_to_field(field, Delete { done }));
    }
}
