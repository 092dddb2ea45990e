//! Channels, patterns and shard channels.

use super::prelude::*;
use crate::command::dispatch::session::Replies;
use crate::glob;
use crate::node::channels::Topic;
use crate::node::clients::Mail;
use crate::node::topology::Topology;
use crate::resp::Reply;

const LEAVE: Flags = Flags::PUBSUB.union(Flags::NOSCRIPT).union(Flags::WHILE_SUBSCRIBED);
const JOIN: Flags = LEAVE.union(Flags::DENYOOM).union(Flags::SUBSCRIBES);
const SEND: Flags =
    Flags::PUBSUB.union(Flags::FAST).union(Flags::MAY_WRITE).union(Flags::PUBLISHES);

register!(Group::PubSub, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("subscribe", -2, JOIN, Keys::NONE, |call, args| {
        subscribe(call, args, Topic::Channel)
    })
    .effect(KeyEffect::Subscribe)
    .doc("channel [channel ...]", "Listens to channels."),
    Command::new("psubscribe", -2, JOIN.union(Flags::BY_PATTERN), Keys::NONE, |call, args| {
        subscribe(call, args, Topic::Pattern)
    })
    .doc("pattern [pattern ...]", "Listens to the channels that match."),
    Command::new("ssubscribe", -2, JOIN, Keys::ALL, |call, args| {
        subscribe(call, args, Topic::Shard)
    })
    .effect(KeyEffect::Subscribe)
    .doc("channel [channel ...]", "Listens to shard channels."),
    Command::new("unsubscribe", -1, LEAVE, Keys::NONE, |call, args| {
        unsubscribe(call, args, Topic::Channel)
    })
    .effect(KeyEffect::Unsubscribe)
    .doc("[channel ...]", "Stops listening to channels."),
    Command::new("punsubscribe", -1, LEAVE, Keys::NONE, |call, args| {
        unsubscribe(call, args, Topic::Pattern)
    })
    .doc("[pattern ...]", "Stops listening to patterns."),
    Command::new("sunsubscribe", -1, LEAVE.union(Flags::ANY_NODE), Keys::ALL, |call, args| {
        unsubscribe(call, args, Topic::Shard)
    })
    .effect(KeyEffect::Unsubscribe)
    .doc("[channel ...]", "Stops listening to shard channels."),
    Command::new("publish", 3, SEND, Keys::NONE, publish)
        .doc("channel message", "Sends a message, on every node of a cluster."),
    Command::new("spublish", 3, SEND, Keys::FIRST, spublish)
        .doc("channel message", "Sends a message to a shard channel."),
    Command::parent("pubsub", "Tells who listens."),
    Command::new("pubsub|channels", -2, Flags::PUBSUB, Keys::NONE, |call, args| {
        names(call, args, Topic::Channel)
    })
    .doc("[pattern]", "Answers the channels that have subscribers."),
    Command::new("pubsub|shardchannels", -2, Flags::PUBSUB, Keys::NONE, |call, args| {
        names(call, args, Topic::Shard)
    })
    .doc("[pattern]", "Answers the shard channels that have subscribers."),
    Command::new("pubsub|numsub", -2, Flags::PUBSUB, Keys::NONE, |call, args| {
        numsub(call, args, Topic::Channel)
    })
    .doc("[channel ...]", "Counts channels' subscribers."),
    Command::new("pubsub|shardnumsub", -2, Flags::PUBSUB, Keys::NONE, |call, args| {
        numsub(call, args, Topic::Shard)
    })
    .doc("[channel ...]", "Counts shard channels' subscribers."),
    Command::new("pubsub|numpat", 2, Flags::PUBSUB, Keys::NONE, numpat)
        .doc("", "Counts the patterns."),
    help_row("pubsub|help"),
];

fn subscribe(call: &mut Call, args: &[&[u8]], topic: Topic) -> CommandResult {
    if topic == Topic::Shard && call.context.in_transaction {
        return Err(Error::new("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client"));
    }
    for &name in &args[1..] {
        call.session.subscriptions[topic as usize].insert(name.into());
        confirm(call, topic, Some(name));
        call.node.channels.subscribe(topic, name, &call.session.client);
    }
    Ok(())
}

fn unsubscribe(call: &mut Call, args: &[&[u8]], topic: Topic) -> CommandResult {
    let names: Vec<Box<[u8]>> = match args.len() {
        1 => call.session.subscriptions[topic as usize].iter().cloned().collect(),
        _ => args[1..].iter().map(|&name| name.into()).collect(),
    };
    if names.is_empty() {
        confirm(call, topic, None);
    }
    for name in names {
        call.session.subscriptions[topic as usize].swap_remove(&name);
        call.node.channels.unsubscribe(topic, &name, call.session.client.id);
        // A message that came first must not follow the confirmation, or it would pass for a reply.
        if call.context.is_direct() && call.session.replies == Replies::On {
            for mail in call.session.client.take_mail() {
                if let Mail::Push(bytes) = mail {
                    call.reply.raw(&bytes);
                }
            }
        }
        confirm(call, topic, Some(&name));
    }
    Ok(())
}

fn confirm(call: &mut Call, topic: Topic, name: Option<&[u8]>) {
    let counts @ [channels, patterns, shards] = call.session.subscription_counts();
    call.session.client.details.lock().activity.subscriptions = counts;
    let write = |reply: &mut Reply| {
        reply.push(3);
        reply.bulk(call.row.name);
        reply.bulk_or_null(name);
        reply.count(if topic == Topic::Shard { shards } else { channels + patterns });
    };
    // A confirmation is a push, which `CLIENT REPLY` does not silence.
    match call.session.replies {
        Replies::On => write(call.reply),
        _ => call.session.client.push(write),
    }
}

/// As in Redis, only this node's subscribers are counted.
fn publish(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.count(call.node.channels.publish(args[1], args[2]));
    if let Topology::Cluster(cluster) = call.node.topology() {
        for (_, member) in
            cluster.members.iter().enumerate().filter(|(number, _)| *number != call.node.number)
        {
            member.channels.publish(args[1], args[2]);
        }
    }
    Ok(())
}

fn spublish(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.count(call.node.channels.publish_to_shard(args[1], args[2]));
    Ok(())
}

fn names(call: &mut Call, args: &[&[u8]], topic: Topic) -> CommandResult {
    let mut names = call.node.channels.names(topic);
    match args[2..] {
        [] => {}
        [pattern] => names.retain(|name| glob::matches(pattern, name)),
        _ => return Err(Error::subcommand_syntax(args)),
    }
    call.reply.bulks(names);
    Ok(())
}

fn numsub(call: &mut Call, args: &[&[u8]], topic: Topic) -> CommandResult {
    call.reply.array(2 * (args.len() - 2));
    for name in &args[2..] {
        call.reply.bulk(name);
        call.reply.count(call.node.channels.subscriber_count(topic, name));
    }
    Ok(())
}

fn numpat(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.count(call.node.channels.name_count(Topic::Pattern));
    Ok(())
}
