//! The rows of sorted sets, and the commands on single members.

use super::combine::Operation::{Difference, Intersection, Union};
use super::range::By;
use super::shared::{HIGHEST, LOWEST, write_score};
use super::{add, combine, range};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::{length, remove_each};
use crate::command::handlers::shared::pop::{self, BLOCKING_POP, KEYS_THEN_TIMEOUT, Pop};
use crate::command::handlers::shared::visit;
use crate::node::waiters::Wants;
use crate::resp::Reply;
use crate::store::collection::{End, SortedSet};

register!(Group::SortedSet, COMMANDS);

const COMMANDS: &[Command] = &[
Command::new("bzmpop", -5, BLOCKING_POP, Keys::counted(2), pop::many_or_block::<SortedSet>)
        .uses(KeyFlags::POPS).effect(KeyEffect::Remove).doc("timeout numkeys key [key ...] <MIN | MAX> [COUNT count]", "Pops from the first sorted set that has members, or waits for one."),
Command::new("bzpopmax", -3, BLOCKING_POP.union(Flags::FAST), KEYS_THEN_TIMEOUT, |call,args|pop::one_or_block::<SortedSet>(call,args,HIGHEST))
        .uses(KeyFlags::POPS).effect(KeyEffect::PopOrWait).doc("key [key ...] timeout", "Pops the highest member, or waits for one."),
Command::new("bzpopmin", -3, BLOCKING_POP.union(Flags::FAST), KEYS_THEN_TIMEOUT, |call,args|pop::one_or_block::<SortedSet>(call,args,LOWEST))
        .uses(KeyFlags::POPS).effect(KeyEffect::PopOrWait).doc("key [key ...] timeout", "Pops the lowest member, or waits for one."),
Command::new("zadd", -4, Flags::GROW_FAST, Keys::FIRST, add::zadd)
        .uses(KeyFlags::UPDATES).effect(KeyEffect::AddScoredMember).doc("key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]", "Adds members or changes their scores."),
Command::new("zcard", 2, Flags::READ_FAST, Keys::FIRST, length::<SortedSet>)
        .uses(KeyFlags::PROBES).effect(KeyEffect::Probe).doc("key", "Counts the members."),
Command::new("zcount", 4, Flags::READ_FAST, Keys::FIRST, |call,args|range::count(call,args,By::Score)).effect(KeyEffect::Probe).doc("key min max", "Counts the members in a range of scores."),
Command::new("zdiff", -3, Flags::READONLY, Keys::counted(1), |call,args|combine::answer(call,args,Difference)).doc("numkeys key [key ...] [WITHSCORES]", "Lists the members that only the first set has."),
Command::new("zdiffstore", -4, Flags::GROW, Keys::FIRST.and_counted(2), |call,args|combine::keep(call,args,Difference,"zdiffstore"))
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS).effect(KeyEffect::Store).doc("destination numkeys key [key ...]", "Stores the members that only the first set has."),
Command::new("zincrby", 4, Flags::GROW_FAST, Keys::FIRST, add::zincrby).effect(KeyEffect::Update).doc("key increment member", "Adds to a member's score."),
Command::new("zinter", -3, Flags::READONLY, Keys::counted(1), |call,args|combine::answer(call,args,Intersection)).doc("numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]", "Lists the members that all the sets have."),
Command::new("zintercard", -3, Flags::READONLY, Keys::counted(1), combine::zintercard).doc("numkeys key [key ...] [LIMIT limit]", "Counts the members that all the sets have."),
Command::new("zinterstore", -4, Flags::GROW, Keys::FIRST.and_counted(2), |call,args|combine::keep(call,args,Intersection,"zinterstore"))
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS).effect(KeyEffect::Store).doc("destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]", "Stores the members that all the sets have."),
Command::new("zlexcount", 4, Flags::READ_FAST, Keys::FIRST, |call,args|range::count(call,args,By::Lex)).doc("key min max", "Counts the members in a range of names."),
Command::new("zmpop", -4, Flags::WRITE, Keys::counted(1), pop::many::<SortedSet>)
        .uses(KeyFlags::POPS).effect(KeyEffect::Remove).doc("numkeys key [key ...] <MIN | MAX> [COUNT count]", "Pops from the first sorted set that has members."),
Command::new("zmscore", -3, Flags::READ_FAST, Keys::FIRST, zmscore).doc("key member [member ...]", "Reads several scores."),
Command::new("zpopmax", -2, Flags::WRITE_FAST, Keys::FIRST, |call,args|zpop(call,args,HIGHEST))
        .uses(KeyFlags::POPS).effect(KeyEffect::Remove).doc("key [count]", "Pops the highest members."),
Command::new("zpopmin", -2, Flags::WRITE_FAST, Keys::FIRST, |call,args|zpop(call,args,LOWEST))
        .uses(KeyFlags::POPS).effect(KeyEffect::Remove).doc("key [count]", "Pops the lowest members."),
Command::new("zrandmember", -2, Flags::READONLY, Keys::FIRST, visit::random::<SortedSet>).doc("key [count [WITHSCORES]]", "Picks members at random."),
Command::new("zrange", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,None)).effect(KeyEffect::Inspect).doc("key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "Reads a range of ranks, scores or names."),
Command::new("zrangebylex", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,Some((By::Lex,LOWEST)))).doc("key min max [LIMIT offset count]", "Reads a range of names."),
Command::new("zrangebyscore", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,Some((By::Score,LOWEST)))).doc("key min max [WITHSCORES] [LIMIT offset count]", "Reads a range of scores."),
Command::new("zrangestore", -5, Flags::GROW, Keys::FIRST_TWO, range::zrangestore)
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS).effect(KeyEffect::Store).doc("destination source start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count]", "Stores a range of ranks, scores or names."),
Command::new("zrank", -3, Flags::READ_FAST, Keys::FIRST, |call,args|rank(call,args,LOWEST)).effect(KeyEffect::GetField).doc("key member [WITHSCORE]", "Gives a member's rank from the lowest."),
Command::new("zrem", -3, Flags::WRITE_FAST, Keys::FIRST, |call,args|remove_each(call,args,"zrem",SortedSet::remove))
        .uses(KeyFlags::DELETES).effect(KeyEffect::RemoveFields).doc("key member [member ...]", "Removes members."),
Command::new("zremrangebylex", 4, Flags::WRITE, Keys::FIRST, |call,args|range::remove(call,args,By::Lex,"zremrangebylex"))
        .uses(KeyFlags::DELETES).effect(KeyEffect::Remove).doc("key min max", "Removes a range of names."),
Command::new("zremrangebyrank", 4, Flags::WRITE, Keys::FIRST, |call,args|range::remove(call,args,By::Rank,"zremrangebyrank"))
        .uses(KeyFlags::DELETES).effect(KeyEffect::Remove).doc("key start stop", "Removes a range of ranks."),
Command::new("zremrangebyscore", 4, Flags::WRITE, Keys::FIRST, |call,args|range::remove(call,args,By::Score,"zremrangebyscore"))
        .uses(KeyFlags::DELETES).effect(KeyEffect::RemoveByScore).doc("key min max", "Removes a range of scores."),
Command::new("zrevrange", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,Some((By::Rank,HIGHEST)))).doc("key start stop [WITHSCORES]", "Reads a range of ranks, highest first."),
Command::new("zrevrangebylex", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,Some((By::Lex,HIGHEST)))).doc("key max min [LIMIT offset count]", "Reads a range of names, highest first."),
Command::new("zrevrangebyscore", -4, Flags::READONLY, Keys::FIRST, |call,args|range::answer(call,args,Some((By::Score,HIGHEST)))).doc("key max min [WITHSCORES] [LIMIT offset count]", "Reads a range of scores, highest first."),
Command::new("zrevrank", -3, Flags::READ_FAST, Keys::FIRST, |call,args|rank(call,args,HIGHEST)).doc("key member [WITHSCORE]", "Gives a member's rank from the highest."),
Command::new("zscan", -3, Flags::READONLY, Keys::FIRST, visit::scan::<SortedSet>).doc("key cursor [MATCH pattern] [COUNT count]", "Walks the members in steps."),
Command::new("zscore", 3, Flags::READ_FAST, Keys::FIRST, zscore).effect(KeyEffect::GetField).doc("key member", "Reads a score."),
Command::new("zunion", -3, Flags::READONLY, Keys::counted(1), |call,args|combine::answer(call,args,Union)).doc("numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]", "Lists the members that any of the sets has."),
Command::new("zunionstore", -4, Flags::GROW, Keys::FIRST.and_counted(2), |call,args|combine::keep(call,args,Union,"zunionstore"))
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS).effect(KeyEffect::Store).doc("destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]", "Stores the members that any of the sets has."),
];

impl Pop for SortedSet {
    const WANTS: Wants = Wants::SortedSet;
    const WIDTH: usize = 2;

    fn parse_end(word: &[u8]) -> Result<End, Error> {
        pop::end(word, "min", "max")
    }

    fn event(end: End) -> &'static str {
        if end == LOWEST { "zpopmin" } else { "zpopmax" }
    }

    fn pop_into(&mut self, end: End, reply: &mut Reply) {
        let rank = if end == LOWEST { 0 } else { self.len() - 1 };
        for (member, score) in self.range(rank..rank + 1) {
            reply.bulk(member);
            reply.double(score);
        }
        self.remove_range(rank..rank + 1);
    }
}

fn zpop(call: &mut Call, args: &[&[u8]], end: End) -> CommandResult {
    let count = pop::count(args)?;
    let Some(mut set) = call.keys.edit::<SortedSet>(args[1])? else {
        call.reply.array(0);
        return Ok(());
    };
    let taken = count.unwrap_or(1).min(set.len());
    let in_pairs = count.is_some() && call.reply.is_resp3();
    call.reply.array(if in_pairs { taken } else { 2 * taken });
    for _ in 0..taken {
        if in_pairs {
            call.reply.array(2);
        }
        set.pop_into(end, call.reply);
    }
    if taken > 0 {
        set.changed(SortedSet::event(end));
    }
    Ok(())
}

fn zscore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let set = call.keys.read::<SortedSet>(args[1])?;
    write_score(call.reply, set.and_then(|set| set.score(args[2])));
    Ok(())
}

fn zmscore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let set = call.keys.read::<SortedSet>(args[1])?;
    call.reply.array(args.len() - 2);
    for member in &args[2..] {
        write_score(call.reply, set.and_then(|set| set.score(member)));
    }
    Ok(())
}

fn rank(call: &mut Call, args: &[&[u8]], from: End) -> CommandResult {
    let with_score = match args[3..] {
        [] => false,
        [word] if args::is(word, "withscore") => true,
        [_] => return Err(Error::SYNTAX),
        _ => return Err(Error::arity(if from == LOWEST { "zrank" } else { "zrevrank" })),
    };
    let found = call.keys.read::<SortedSet>(args[1])?.and_then(|set| {
        let (rank, score) = set.rank(args[2])?;
        Some((if from == LOWEST { rank } else { set.len() - 1 - rank }, score))
    });
    match (found, with_score) {
        (None, false) => call.reply.null(),
        (None, true) => call.reply.null_array(),
        (Some((rank, _)), false) => call.reply.count(rank),
        (Some((rank, score)), true) => {
            call.reply.array(2);
            call.reply.count(rank);
            call.reply.double(score);
        }
    }
    Ok(())
}
