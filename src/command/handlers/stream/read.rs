//! `XREAD` and `XREADGROUP`: reading what is new in several streams, or waiting for it.

use std::ops::Bound;

use super::ids;
use super::shared::{
    as_consumer, count, find_group, integer_or, no_key_or_group, write_entries, write_id,
};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::zero_is_unlimited;
use crate::resp::Reply;
use crate::store::collection::stream::{ConsumerGroup, Cursor, Entries, Stream, StreamId};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xread", -4, Flags::READONLY.union(Flags::BLOCKING), Keys::streams(1), xread).doc(
        "[COUNT count] [BLOCK ms] STREAMS key [key ...] id [id ...]",
        "Reads the entries after an id, or waits for one.",
    ),
    Command::new(
        "xreadgroup",
        -7,
        Flags::WRITE.union(Flags::BLOCKING),
        Keys::streams(4),
        xreadgroup,
    )
    .uses(KeyFlags::READS)
    .effect(KeyEffect::Update)
    .doc(
        "GROUP group consumer [COUNT count] [BLOCK ms] [CLAIM min-idle-ms] [NOACK] \
             STREAMS key [key ...] id [id ...]",
        "Reads entries that the group has not been given, or waits for one.",
    ),
];

#[derive(Default)]
struct Read<'a> {
    /// The group and the consumer.
    reader: Option<[&'a [u8]; 2]>,
    /// For each stream.
    most: usize,
    /// The deadline, if it may wait at all.
    block: Option<Option<i64>>,
    claim_idle_ms: Option<i64>,
    no_ack: bool,
    keys: &'a [&'a [u8]],
    ids: &'a [&'a [u8]],
}

impl<'a> Read<'a> {
    /// `Keys::streams` must skip the same options.
    fn parse(call: &Call, mut words: &'a [&'a [u8]], in_group: bool) -> Result<Self, Error> {
        let only_in_group = |option: &str| {
            let complaint = "option is only supported by XREADGROUP. You called XREAD instead.";
            if in_group { Ok(()) } else { Err(format!("ERR The {option} {complaint}")) }
        };
        let mut read = Self { most: usize::MAX, ..Self::default() };
        loop {
            words = match words {
                [name, ms, rest @ ..] if args::is(name, "block") => {
                    read.block = Some(args::timeout_ms(call, ms)?);
                    rest
                }
                [name, most, rest @ ..] if args::is(name, "count") => {
                    read.most = zero_is_unlimited(count(most)?);
                    rest
                }
                [name, ms, rest @ ..] if args::is(name, "claim") => {
                    only_in_group("CLAIM")?;
                    match integer_or(ms, "ERR min-idle-time is not an integer or out of range")? {
                        ..0 => Err(Error::new("ERR min-idle-time must be a positive integer"))?,
                        ms => read.claim_idle_ms = Some(ms),
                    }
                    rest
                }
                [name, group, consumer, rest @ ..] if args::is(name, "group") => {
                    only_in_group("GROUP")?;
                    read.reader = Some([group, consumer]);
                    rest
                }
                [name, rest @ ..] if args::is(name, "noack") => {
                    only_in_group("NOACK")?;
                    read.no_ack = true;
                    rest
                }
                [name, rest @ ..] if args::is(name, "streams") && !rest.is_empty() => {
                    (read.keys, read.ids) = rest.split_at(rest.len() / 2);
                    break;
                }
                _ => return Err(Error::SYNTAX),
            };
        }
        if read.keys.len() != read.ids.len() {
            let (name, id) =
                (call.row.name, if in_group { "ID or '>'" } else { "ID, '+', or '$'" });
            let rule = format!("for each stream key an {id} must be specified.");
            return Err(format!("ERR Unbalanced '{name}' list of streams: {rule}").into());
        }
        Ok(read)
    }
}

fn xread(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let read = Read::parse(call, &args[1..], false)?;
    let (mut starts, mut found) = (Vec::new(), Vec::new());
    for (key, id) in read.keys.iter().zip(read.ids) {
        let entries = call.keys.read::<Stream>(key)?.map(Stream::entries);
        let after = match *id {
            b"$" => entries.map(|entries| entries.last_id).unwrap_or_default(),
            b"+" => entries.and_then(|entries| entries.newest_id().previous()).unwrap_or_default(),
            b">" => Err(Error::new(
                "ERR The > ID can be specified only when calling XREADGROUP using the GROUP \
                 <group> <consumer> option.",
            ))?,
            _ => ids::exact(id)?,
        };
        starts.push(after);
        found.extend(entries.filter(|it| it.newest_id() > after).map(|it| (key, it, after)));
    }
    if !found.is_empty() {
        start_reply(call.reply, found.len());
        for (key, entries, after) in found {
            start_stream(call.reply, key);
            write_entries(call.reply, entries.after(after).take(read.most));
        }
        return Ok(());
    }
    // When the request runs again, `$` must still mean what it means now.
    let texts: Vec<_> = starts.iter().map(StreamId::to_string).collect();
    let ids = read.ids.iter().zip(&texts);
    let mut request = args[..args.len() - ids.len()].to_vec();
    request.extend(ids.map(|(id, text)| if *id == b"$" { text.as_bytes() } else { id }));
    wait(call, &read, &request, starts.into_iter().map(Cursor::After).collect());
    Ok(())
}

/// An entry as `XREADGROUP` hands it out.
struct Delivery {
    id: StreamId,
    /// With `CLAIM`: for how many milliseconds it was idle, and how often it was delivered before.
    history: Option<[i64; 2]>,
}

fn xreadgroup(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let read = Read::parse(call, &args[1..], true)?;
    let reader @ [group, consumer] =
        read.reader.ok_or(Error::new("ERR Missing GROUP option for XREADGROUP"))?;
    let mut starts = Vec::new();
    for (key, id) in read.keys.iter().zip(read.ids) {
        find_group(call.keys, key, group)?
            .ok_or_else(|| no_key_or_group(key, group, " in XREADGROUP with GROUP option"))?;
        starts.push(start_in_group(id)?);
    }
    let (now_ms, mut found) = (call.keys.now.ms, Vec::new());
    for (key, start) in read.keys.iter().zip(starts) {
        let deliveries = as_consumer(call, key, reader, |group, entries| {
            let mut turn = Turn { read: &read, consumer, group, entries, now_ms };
            match start {
                Some(after) => turn.deliver_again(after),
                None => turn.deliver_new(),
            }
        });
        if start.is_some() || !deliveries.is_empty() {
            found.push((key, deliveries));
        }
    }
    if found.is_empty() {
        let cursor = Cursor::Group { name: group.into(), claim_idle_ms: read.claim_idle_ms };
        wait(call, &read, args, vec![cursor; read.keys.len()]);
        return Ok(());
    }
    start_reply(call.reply, found.len());
    for (key, deliveries) in found {
        let stream = call.keys.read::<Stream>(key)?.expect("it has the group");
        start_stream(call.reply, key);
        write_deliveries(call.reply, &deliveries, stream.entries());
    }
    Ok(())
}

/// The id after which a consumer reads its own pending entries again; `None` for new entries.
fn start_in_group(arg: &[u8]) -> Result<Option<StreamId>, Error> {
    match arg {
        b">" => Ok(None),
        b"$" | b"+" => Err(format!(
            "ERR The {id} ID is meaningless in the context of XREADGROUP: you want to read the \
             history of this consumer by specifying a proper ID, or use the > ID to get new \
             messages. The {id} ID would just return an empty result set.",
            id = arg.escape_ascii()
        )
        .into()),
        // To Redis, the greatest id is `>`.
        _ => Ok(Some(ids::exact(arg)?).filter(|id| *id != StreamId::MAX)),
    }
}

/// One consumer's read of one stream.
struct Turn<'a> {
    read: &'a Read<'a>,
    consumer: &'a [u8],
    group: &'a mut ConsumerGroup,
    entries: &'a Entries,
    now_ms: i64,
}

impl Turn<'_> {
    fn deliver_again(&mut self, after: StreamId) -> Vec<Delivery> {
        let own = &self.group.consumers()[self.consumer].pending;
        let ids = own.range((Bound::Excluded(after), Bound::Unbounded)).take(self.read.most);
        let deliveries: Vec<_> = ids.map(|id| Delivery { id: *id, history: None }).collect();
        self.count_again(&deliveries);
        deliveries
    }

    /// Those that it may claim, and then those that the group has not been given.
    fn deliver_new(&mut self) -> Vec<Delivery> {
        let Read { most, claim_idle_ms, no_ack, .. } = *self.read;
        let mut deliveries = claim_idle_ms.map_or_else(Vec::new, |ms| self.claimable(ms));
        self.count_again(&deliveries);
        let claimed = deliveries.len();
        for entry in self.entries.after(self.group.last_delivered).take(most - claimed) {
            self.group.advance(entry.id, self.entries);
            if !no_ack {
                self.group.assign(entry.id, self.consumer, self.now_ms, 1);
            }
            deliveries.push(Delivery { id: entry.id, history: claim_idle_ms.map(|_| [0, 0]) });
        }
        if claimed > 0 || !no_ack && !deliveries.is_empty() {
            self.group.mark_active(self.consumer, self.now_ms);
        }
        deliveries
    }

    fn claimable(&self, idle_ms: i64) -> Vec<Delivery> {
        self.group
            .pending_by_age()
            .take_while(|(_, pending)| pending.idle_at_ms(idle_ms) <= self.now_ms)
            .filter(|(id, _)| self.entries.contains(*id))
            .take(self.read.most)
            .map(|(id, pending)| {
                let idle_ms = (self.now_ms - pending.delivered_ms).max(0);
                Delivery { id, history: Some([idle_ms, pending.deliveries]) }
            })
            .collect()
    }

    /// Notes another delivery of pending entries, but for those that have been deleted.
    fn count_again(&mut self, deliveries: &[Delivery]) {
        for Delivery { id, .. } in deliveries.iter().filter(|it| self.entries.contains(it.id)) {
            let count = self.group.pending()[id].deliveries.saturating_add(1);
            self.group.assign(*id, self.consumer, self.now_ms, count);
        }
    }
}

fn wait(call: &mut Call, read: &Read<'_>, request: &[&[u8]], cursors: Vec<Cursor>) {
    let is_blocked =
        read.block.is_some_and(|deadline_ms| call.block_on_streams(request, cursors, deadline_ms));
    if !is_blocked {
        call.reply.null_array();
    } else if read.claim_idle_ms.is_some() {
        // That finds the time at which an entry that is pending now may be claimed.
        read.keys.iter().for_each(|key| call.recheck_waiters(key));
    }
}

/// A map by key in RESP3, and an array of pairs in RESP2.
fn start_reply(reply: &mut Reply, streams: usize) {
    if reply.is_resp3() { reply.map(streams) } else { reply.array(streams) }
}

fn start_stream(reply: &mut Reply, key: &[u8]) {
    if !reply.is_resp3() {
        reply.array(2);
    }
    reply.bulk(key);
}

fn write_deliveries(reply: &mut Reply, deliveries: &[Delivery], entries: &Entries) {
    reply.array(deliveries.len());
    for Delivery { id, history } in deliveries {
        if reply.overflowed() {
            break;
        }
        reply.array(if history.is_some() { 4 } else { 2 });
        write_id(reply, *id);
        match entries.get(*id) {
            Some(entry) => reply.bulks(entry.strings()),
            None => reply.null_array(),
        }
        history.iter().flatten().for_each(|number| reply.integer(*number));
    }
}
