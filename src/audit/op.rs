//! What a command did to each of its keys, in the few terms that matter to a lock.

use std::ops::Deref;

use super::report::Form;
use super::step::Notes;
use crate::node::witness::Executed;
use crate::resp::{Token, parse_integer};

/// A key's lease after a write, on its node's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Never,
    At(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Absent,
    Present,
    /// The command itself compared the value.
    Compared,
}

#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    /// A read that can show who the owner is. Its value is there if it is one string.
    Read {
        found: bool,
        value: Option<&'a [u8]>,
    },
    /// A read that shows only whether the key is there.
    Probe {
        found: bool,
    },
    /// The command names a holder: by a field, a member, or a value to compare.
    Name(&'a [u8]),
    /// The command compares the value before it writes.
    Compare,
    Set {
        value: &'a [u8],
        condition: Condition,
        done: bool,
    },
    /// A field or member was written. A member has no value, and `None` stands for it.
    Put {
        field: &'a [u8],
        value: Option<&'a [u8]>,
        if_absent: bool,
        done: bool,
    },
    /// A field was counted up or down, to `total`.
    Count {
        field: &'a [u8],
        by: i64,
        total: i64,
    },
    Remove {
        field: &'a [u8],
        done: bool,
    },
    Delete {
        done: bool,
    },
    Expire {
        expiry: Expiry,
        done: bool,
    },
    /// Members were removed, and we cannot tell which.
    Trim,
    /// The value was used as a number or a buffer.
    Mutate {
        total: Option<i64>,
    },
    Form(Form),
}

type Decoder = fn(Call<'_>, &mut Notes<'_>) -> Option<()>;

/// What a command is to the auditor.
#[derive(Clone, Copy)]
pub enum Role {
    Keys(Decoder),
    Script,
    Exec,
    Watch,
    Unwatch,
    FlushAll,
    FlushDb,
}

#[inline]
pub fn role(name: &str) -> Option<Role> {
    Some(Role::Keys(match name {
        "set" => set,
        "get" | "getrange" | "substr" | "digest" | "hgetall" | "hkeys" | "hvals" | "hmget"
        | "smembers" | "zrange" => read,
        "del" | "unlink" => delete,
        "evalsha" | "eval" | "evalsha_ro" | "eval_ro" | "fcall" | "fcall_ro" => {
            return Some(Role::Script);
        }
        "delex" => delete_if,
        "setnx" | "setex" | "psetex" | "getset" => old_set,
        "mset" | "msetnx" => set_many,
        "mget" => read_many,
        "getdel" | "getex" => read_and_write,
        "exists" | "ttl" | "pttl" | "expiretime" | "pexpiretime" | "type" | "strlen" | "hlen"
        | "scard" | "zcard" | "zcount" => probe,
        "expire" | "pexpire" | "expireat" | "pexpireat" | "persist" => expire,
        "hexists" | "hget" | "sismember" | "zscore" | "zrank" => ask,
        "hset" | "hmset" | "hsetnx" => put_fields,
        "sadd" | "zadd" => put_member,
        "hincrby" => count,
        "hdel" | "srem" | "zrem" => remove,
        "zremrangebyscore" | "zremrangebyrank" | "zpopmin" | "zpopmax" | "spop" | "rename"
        | "renamenx" | "move" => trim,
        "incr" | "incrby" | "decr" | "decrby" | "incrbyfloat" | "append" | "setrange" => mutate,
        "lock.acquire" | "lock.extend" | "lock.release" => native,
        "exec" => return Some(Role::Exec),
        "watch" => return Some(Role::Watch),
        "unwatch" | "discard" | "reset" => return Some(Role::Unwatch),
        "flushall" => return Some(Role::FlushAll),
        "flushdb" => return Some(Role::FlushDb),
        _ => return None,
    }))
}

/// A command that has a key, and was not answered with an error.
#[derive(Clone, Copy)]
pub struct Call<'a>(&'a Executed<'a>);

impl<'a> Deref for Call<'a> {
    type Target = Executed<'a>;

    fn deref(&self) -> &Executed<'a> {
        self.0
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(command: &'a Executed<'a>) -> Option<Self> {
        (command.args.len() > 1 && !command.reply.starts_with(b"-")).then_some(Self(command))
    }

    fn key(&self) -> &'a [u8] {
        self.args[1]
    }

    /// The arguments after the key.
    fn rest(&self) -> &'a [&'a [u8]] {
        &self.args[2..]
    }

    /// The arguments after the command's name.
    fn all(&self) -> &'a [&'a [u8]] {
        &self.args[1..]
    }

    /// Whether the reply is anything but nil, zero or empty.
    #[inline]
    fn affirmed(&self) -> bool {
        !matches!(
            self.reply,
            [] | [b'_', ..] | [_, b'-', ..] | [b':' | b'*' | b'%' | b'~', b'0', ..]
        )
    }

    #[inline]
    fn answer(&self) -> Option<Token<'a>> {
        Token::take(&mut { self.reply })
    }

    /// The reply, if it is one string.
    #[inline]
    fn string(&self) -> Option<&'a [u8]> {
        let [b'$', _, rest @ .., b'\r', b'\n'] = self.reply else { return None };
        Some(&rest[1 + rest.iter().position(|byte| *byte == b'\n')?..])
    }

    #[inline]
    fn read(&self) -> Op<'a> {
        Op::Read { found: self.affirmed(), value: self.string() }
    }

    /// For `unit`, one of `EX`, `PX`, `EXAT` and `PXAT`.
    fn expiry(&self, unit: &[u8], amount: &[u8]) -> Option<Expiry> {
        let scale = if unit.first()?.eq_ignore_ascii_case(&b'e') { 1000 } else { 1 };
        let from_ms = if unit.len() == 2 { self.now_ms } else { 0 };
        Some(Expiry::At(parse_integer(amount)?.saturating_mul(scale).saturating_add(from_ms)))
    }
}

fn bulk(token: Token<'_>) -> Option<&[u8]> {
    if let Token::Bulk(value) = token { Some(value) } else { None }
}

fn is(word: &[u8], option: &str) -> bool {
    word.eq_ignore_ascii_case(option.as_bytes())
}

fn set(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let mut words = call.rest().iter().copied();
    let value = words.next()?;
    let (mut condition, mut expiry) = (Condition::Always, Some(Expiry::Never));
    let (mut gets, mut expected) = (false, None);
    while let Some(word) = words.next() {
        match word.first()?.to_ascii_lowercase() {
            b'n' => condition = Condition::Absent,
            b'x' => condition = Condition::Present,
            b'g' => gets = true,
            b'k' => expiry = None,
            b'e' | b'p' => expiry = call.expiry(word, words.next()?),
            _ => {
                condition = Condition::Compared;
                expected = words.next().filter(|_| is(word, "ifeq"));
            }
        }
    }
    let setting = Setting { value, condition, expiry };
    if gets || condition == Condition::Compared {
        set_with_look(call, notes, setting, gets, expected);
    } else {
        setting.note(call, notes, call.affirmed());
    }
    None
}

struct Setting<'a> {
    value: &'a [u8],
    condition: Condition,
    expiry: Option<Expiry>,
}

impl Setting<'_> {
    #[inline(always)]
    fn note(self, call: Call<'_>, notes: &mut Notes<'_>, done: bool) {
        notes.add(call.key(), Op::Set { value: self.value, condition: self.condition, done });
        if let (true, Some(expiry)) = (done, self.expiry) {
            notes.add(call.key(), Op::Expire { expiry, done });
        }
    }
}

/// A `SET` that also answers or compares the old value.
#[cold]
fn set_with_look(
    call: Call<'_>,
    notes: &mut Notes<'_>,
    setting: Setting<'_>,
    gets: bool,
    expected: Option<&[u8]>,
) {
    let condition = setting.condition;
    let done = match condition {
        _ if !gets => call.affirmed(),
        Condition::Always => true,
        Condition::Absent => !call.affirmed(),
        Condition::Compared if expected.is_some() => call.string() == expected,
        Condition::Present | Condition::Compared => call.affirmed(),
    };
    if condition == Condition::Compared {
        notes.add(call.key(), Op::Compare);
    }
    if let Some(expected) = expected {
        notes.add(call.key(), Op::Name(expected));
    }
    setting.note(call, notes, done);
    if gets && !done {
        notes.add(call.key(), call.read());
    }
}

fn old_set(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let (condition, expiry) = match call.name {
        "setnx" => (Condition::Absent, Expiry::Never),
        "setex" => (Condition::Always, call.expiry(b"ex", call.rest().first()?)?),
        "psetex" => (Condition::Always, call.expiry(b"px", call.rest().first()?)?),
        _ => (Condition::Always, Expiry::Never),
    };
    let done = condition == Condition::Always || call.affirmed();
    notes.add(call.key(), Op::Set { value: call.rest().last()?, condition, done });
    done.then(|| notes.add(call.key(), Op::Expire { expiry, done }))
}

fn set_many(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let condition = if call.name == "msetnx" { Condition::Absent } else { Condition::Always };
    let done = call.affirmed();
    for [key, value] in call.all().as_chunks().0 {
        notes.add(key, Op::Set { value, condition, done });
        if done {
            notes.add(key, Op::Expire { expiry: Expiry::Never, done });
        }
    }
    None
}

fn read(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let op = match call.name {
        "get" => call.read(),
        _ => Op::Read { found: call.affirmed() && call.reply != b"$0\r\n\r\n", value: None },
    };
    notes.add(call.key(), op);
    None
}

fn read_many(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let mut reply = call.reply;
    Token::take(&mut reply)?;
    for key in call.all() {
        let value = bulk(Token::take(&mut reply)?);
        notes.add(key, Op::Read { found: value.is_some(), value });
    }
    None
}

/// The write does not wait for the caller to look at the value, so the read is no check.
fn read_and_write(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let done = call.affirmed();
    let op = match call.rest() {
        _ if call.name == "getdel" => Op::Delete { done },
        [] => call.read(),
        [_] => Op::Expire { expiry: Expiry::Never, done },
        [unit, amount, ..] => Op::Expire { expiry: call.expiry(unit, amount)?, done },
    };
    notes.add(call.key(), op);
    None
}

fn probe(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let found = match call.name {
        "type" => call.reply != b"+none\r\n",
        "ttl" | "pttl" | "expiretime" | "pexpiretime" => call.reply != b":-2\r\n",
        _ => call.affirmed(),
    };
    let keys = if call.name == "exists" { call.all() } else { &call.all()[..1] };
    keys.iter().for_each(|key| notes.add(key, Op::Probe { found }));
    None
}

fn delete(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    call.all().iter().for_each(|key| notes.add(key, Op::Delete { done: call.affirmed() }));
    None
}

fn delete_if(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    if let [option, value] = call.rest() {
        notes.add(call.key(), Op::Compare);
        if is(option, "ifeq") {
            notes.add(call.key(), Op::Name(value));
        }
    }
    notes.add(call.key(), Op::Delete { done: call.affirmed() });
    None
}

fn expire(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let expiry = match call.name {
        "expire" => call.expiry(b"ex", call.rest().first()?)?,
        "pexpire" => call.expiry(b"px", call.rest().first()?)?,
        "expireat" => call.expiry(b"exat", call.rest().first()?)?,
        "pexpireat" => call.expiry(b"pxat", call.rest().first()?)?,
        _ => Expiry::Never,
    };
    let done = call.affirmed();
    let deletes = matches!(expiry, Expiry::At(deadline_ms) if deadline_ms <= call.now_ms);
    notes.add(call.key(), if deletes { Op::Delete { done } } else { Op::Expire { expiry, done } });
    None
}

fn ask(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    notes.add(call.key(), Op::Name(call.rest().first()?));
    let found = call.affirmed() || (call.name == "zrank" && call.reply.first() == Some(&b':'));
    notes.add(call.key(), Op::Read { found, value: call.string() });
    None
}

fn put_fields(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let if_absent = call.name == "hsetnx";
    let done = !if_absent || call.affirmed();
    for [field, value] in call.rest().as_chunks().0 {
        notes.add(call.key(), Op::Put { field, value: Some(value), if_absent, done });
    }
    None
}

fn put_member(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let (field, done) = (call.rest().last()?, call.affirmed());
    notes.add(call.key(), Op::Put { field, value: None, if_absent: false, done });
    None
}

fn count(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    if let ([field, by], Token::Integer(total)) = (call.rest(), call.answer()?) {
        notes.add(call.key(), Op::Count { field, by: parse_integer(by)?, total });
    }
    None
}

fn remove(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let op = match call.rest() {
        [field] => Op::Remove { field, done: call.affirmed() },
        _ => Op::Trim,
    };
    notes.add(call.key(), op);
    None
}

fn trim(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    call.affirmed().then(|| notes.add(call.key(), Op::Trim))
}

fn mutate(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let total = if let Token::Integer(total) = call.answer()? { Some(total) } else { None };
    notes.add(call.key(), Op::Mutate { total });
    None
}

fn native(call: Call<'_>, notes: &mut Notes<'_>) -> Option<()> {
    let done = call.affirmed();
    notes.add(call.key(), Op::Form(Form::Native));
    if call.name == "lock.acquire" {
        let fence = if done { call.reply.get(1..)?.trim_ascii_end() } else { &[] };
        notes.add(call.key(), Op::Set { value: fence, condition: Condition::Absent, done });
        let expiry = call.expiry(b"px", call.rest().first()?)?;
        return done.then(|| notes.add(call.key(), Op::Expire { expiry, done }));
    }
    notes.add(call.key(), Op::Compare);
    notes.add(call.key(), Op::Name(call.rest().first()?));
    let op = match call.rest().get(1) {
        Some(ttl) => Op::Expire { expiry: call.expiry(b"px", ttl)?, done },
        None => Op::Delete { done },
    };
    notes.add(call.key(), op);
    None
}
