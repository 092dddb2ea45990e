//! Taking over pending entries that another consumer has left idle.

use super::ids;
use super::shared::{
    as_consumer, integer_or, require_group, unknown_option, write_entries, write_id, write_ids,
};
use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;
use crate::store::collection::stream::{ConsumerGroup, Entries, Stream, StreamId};

/// `XAUTOCLAIM` looks at this many pending entries for each that it may claim.
const ATTEMPTS_PER_CLAIM: usize = 10;
/// Redis's limit on its `COUNT`.
const AUTOCLAIM_COUNT_MAX: i64 = i64::MAX / 16;

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xautoclaim", -6, Flags::WRITE_FAST, Keys::FIRST, xautoclaim)
        .uses(KeyFlags::DELETES)
        .effect(KeyEffect::Update)
        .doc(
            "key group consumer min-idle-ms start [COUNT count] [JUSTID]",
            "Finds entries that have been pending for long enough, and takes them over.",
        ),
    Command::new("xclaim", -6, Flags::WRITE_FAST, Keys::FIRST, xclaim)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc(
            "key group consumer min-idle-ms id [id ...] [IDLE ms] [TIME unix-ms] \
             [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
            "Takes over these entries, if they have been pending for long enough.",
        ),
];

struct Claim<'a> {
    consumer: &'a [u8],
    now_ms: i64,
    min_idle_ms: i64,
    delivered_ms: i64,
    deliveries: Option<i64>,
    /// Also takes an entry that is not pending.
    is_forced: bool,
    /// Answers only ids, which does not count as a delivery.
    just_ids: bool,
}

#[derive(PartialEq, Eq)]
enum Outcome {
    Claimed,
    Left,
    /// The entry is gone, and so is pending no more.
    Deleted,
}

impl<'a> Claim<'a> {
    fn new(call: &Call, consumer: &'a [u8], min_idle_ms: i64) -> Self {
        let now_ms = call.keys.now.ms;
        Self {
            consumer,
            now_ms,
            min_idle_ms,
            delivered_ms: now_ms,
            deliveries: None,
            is_forced: false,
            just_ids: false,
        }
    }

    fn attempt(&self, id: StreamId, group: &mut ConsumerGroup, entries: &Entries) -> Outcome {
        if !entries.contains(id) {
            group.acknowledge(id);
            return Outcome::Deleted;
        }
        let so_far = match group.pending().get(&id) {
            Some(pending) if pending.idle_at_ms(self.min_idle_ms) <= self.now_ms => {
                pending.deliveries
            }
            None if self.is_forced => 1,
            _ => return Outcome::Left,
        };
        let deliveries = self.deliveries.unwrap_or(so_far.saturating_add((!self.just_ids).into()));
        group.assign(id, self.consumer, self.delivered_ms, deliveries);
        group.mark_active(self.consumer, self.now_ms);
        Outcome::Claimed
    }

    fn write_claimed(&self, call: &mut Call, key: &[u8], ids: &[StreamId]) -> CommandResult {
        match call.keys.read::<Stream>(key)? {
            Some(stream) if !self.just_ids => {
                write_entries(call.reply, ids.iter().filter_map(|id| stream.entries().get(*id)));
            }
            _ => write_ids(call.reply, ids),
        }
        Ok(())
    }
}

fn xclaim(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    require_group(call.keys, args[1], args[2])?;
    let min_idle_ms = integer_or(args[4], "ERR Invalid min-idle-time argument for XCLAIM")?;
    let mut claim = Claim::new(call, args[3], min_idle_ms);
    let mut ids: Vec<_> = args[5..].iter().map_while(|arg| ids::exact(arg).ok()).collect();
    let (mut words, mut last_id) = (args[5 + ids.len()..].iter(), StreamId::ZERO);
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or_else(|| unknown_option("XCLAIM", word));
        let option = word.to_ascii_uppercase();
        let mut integer = || {
            parse_integer(value()?).ok_or_else(|| {
                let option = option.escape_ascii();
                Error::from(format!("ERR Invalid {option} option argument for XCLAIM"))
            })
        };
        match &option[..] {
            b"FORCE" => claim.is_forced = true,
            b"JUSTID" => claim.just_ids = true,
            b"IDLE" => claim.delivered_ms = claim.now_ms.saturating_sub(integer()?),
            b"TIME" => claim.delivered_ms = integer()?,
            b"RETRYCOUNT" => claim.deliveries = Some(integer()?).filter(|count| *count >= 0),
            b"LASTID" => last_id = ids::exact(value()?)?,
            _ => return Err(unknown_option("XCLAIM", word)),
        }
    }
    // A client's clock may be ahead of ours, so Redis takes an impossible time for now.
    if !(0..=claim.now_ms).contains(&claim.delivered_ms) {
        claim.delivered_ms = claim.now_ms;
    }
    as_consumer(call, args[1], [args[2], args[3]], |group, entries| {
        group.last_delivered = group.last_delivered.max(last_id);
        ids.retain(|id| claim.attempt(*id, group, entries) == Outcome::Claimed);
    });
    claim.write_claimed(call, args[1], &ids)
}

fn xautoclaim(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let min_idle_ms = integer_or(args[4], "ERR Invalid min-idle-time argument for XAUTOCLAIM")?;
    let mut claim = Claim::new(call, args[3], min_idle_ms);
    let (start, mut most, mut words) = (ids::range_start(args[5])?, 100, &args[6..]);
    loop {
        words = match words {
            [] => break,
            [name, count, rest @ ..] if args::is(name, "count") => {
                let count =
                    parse_integer(count).filter(|it| (1..=AUTOCLAIM_COUNT_MAX).contains(it));
                most = count.ok_or(Error::new("ERR COUNT must be > 0"))? as usize;
                rest
            }
            [word, rest @ ..] if args::is(word, "justid") => {
                claim.just_ids = true;
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    require_group(call.keys, args[1], args[2])?;
    let (mut claimed, mut deleted) = (Vec::new(), Vec::new());
    let next = as_consumer(call, args[1], [args[2], args[3]], |group, entries| {
        let first_from =
            |group: &ConsumerGroup, id| group.pending().range(id..).next().map(|(id, _)| *id);
        let mut next = first_from(group, start);
        for _ in 0..most * ATTEMPTS_PER_CLAIM {
            let Some(id) = next.filter(|_| claimed.len() + deleted.len() < most) else { break };
            match claim.attempt(id, group, entries) {
                Outcome::Claimed => claimed.push(id),
                Outcome::Deleted => deleted.push(id),
                Outcome::Left => {}
            }
            next = id.next().and_then(|id| first_from(group, id));
        }
        next
    });
    call.reply.array(3);
    write_id(call.reply, next.unwrap_or(StreamId::ZERO));
    claim.write_claimed(call, args[1], &claimed)?;
    write_ids(call.reply, &deleted);
    Ok(())
}
