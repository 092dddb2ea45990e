//! Sets.

use super::prelude::*;
use super::shared::collection::{cardinality_limit, key_count, length, remove_each, store};
use super::shared::pop;
use super::shared::visit::{self, Visit};
use crate::resp::Reply;
use crate::store::Keyspace;
use crate::store::collection::Set;

register!(Group::Set, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("sadd", -3, Flags::GROW_FAST, Keys::FIRST, sadd)
        .uses(KeyFlags::INSERTS)
        .effect(KeyEffect::AddMember)
        .doc("key member [member ...]", "Adds members, and counts the new ones."),
    Command::new("scard", 2, Flags::READ_FAST, Keys::FIRST, length::<Set>)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Probe)
        .doc("key", "Counts the members."),
    Command::new("sdiff", -2, Flags::READONLY, Keys::ALL, |call, args| {
        answer(call, args, difference)
    })
    .doc("key [key ...]", "Lists the members that only the first set has."),
    Command::new("sdiffstore", -3, Flags::GROW, Keys::ALL, |call, args| {
        keep(call, args, difference, "sdiffstore")
    })
    .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS)
    .effect(KeyEffect::Store)
    .doc("destination key [key ...]", "Stores the members that only the first set has."),
    Command::new("sinter", -2, Flags::READONLY, Keys::ALL, sinter)
        .doc("key [key ...]", "Lists the members that all the sets have."),
    Command::new("sintercard", -3, Flags::READONLY, Keys::counted(1), sintercard)
        .doc("numkeys key [key ...] [LIMIT limit]", "Counts the members that all the sets have."),
    Command::new("sinterstore", -3, Flags::GROW, Keys::ALL, |call, args| {
        keep(call, args, |sets| common(sets).collect(), "sinterstore")
    })
    .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS)
    .effect(KeyEffect::Store)
    .doc("destination key [key ...]", "Stores the members that all the sets have."),
    Command::new("sismember", 3, Flags::READ_FAST, Keys::FIRST, sismember)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::HasField)
        .doc("key member", "Says whether a member is there."),
    Command::new("smembers", 2, Flags::READONLY, Keys::FIRST, smembers)
        .effect(KeyEffect::Inspect)
        .doc("key", "Lists the members."),
    Command::new("smismember", -3, Flags::READ_FAST, Keys::FIRST, smismember)
        .doc("key member [member ...]", "Says whether each member is there."),
    Command::new("smove", 4, Flags::WRITE_FAST, Keys::FIRST_TWO, smove)
        .uses_first(KeyFlags::POPS, KeyFlags::INSERTS)
        .effect(KeyEffect::Remove)
        .doc("source destination member", "Moves a member to another set."),
    Command::new("spop", -2, Flags::WRITE_FAST, Keys::FIRST, spop)
        .uses(KeyFlags::POPS)
        .effect(KeyEffect::Remove)
        .doc("key [count]", "Removes members at random."),
    Command::new("srandmember", -2, Flags::READONLY, Keys::FIRST, visit::random::<Set>)
        .doc("key [count]", "Picks members at random."),
    Command::new("srem", -3, Flags::WRITE_FAST, Keys::FIRST, |call, args| {
        remove_each(call, args, "srem", Set::remove)
    })
    .uses(KeyFlags::DELETES)
    .effect(KeyEffect::RemoveFields)
    .doc("key member [member ...]", "Removes members."),
    Command::new("sscan", -3, Flags::READONLY, Keys::FIRST, visit::scan::<Set>)
        .doc("key cursor [MATCH pattern] [COUNT count]", "Walks the members in steps."),
    Command::new("sunion", -2, Flags::READONLY, Keys::ALL, |call, args| answer(call, args, union))
        .doc("key [key ...]", "Lists the members that any of the sets has."),
    Command::new("sunionstore", -3, Flags::GROW, Keys::ALL, |call, args| {
        keep(call, args, union, "sunionstore")
    })
    .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS)
    .effect(KeyEffect::Store)
    .doc("destination key [key ...]", "Stores the members that any of the sets has."),
];

fn sadd(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let added = add(call, args[1], &args[2..])?;
    call.reply.count(added);
    Ok(())
}

fn add(call: &mut Call, key: &[u8], members: &[&[u8]]) -> Result<usize, Error> {
    let mut set = call.keys.edit_or_create::<Set>(key)?;
    let added = members.iter().filter(|member| set.insert(member)).count();
    if added > 0 {
        set.changed("sadd");
    }
    Ok(added)
}

fn has(set: Option<&Set>, member: &[u8]) -> bool {
    set.is_some_and(|set| set.contains(member))
}

fn sismember(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.integer(has(call.keys.read(args[1])?, args[2]).into());
    Ok(())
}

fn smismember(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let set = call.keys.read(args[1])?;
    call.reply.array(args.len() - 2);
    args[2..].iter().for_each(|member| call.reply.integer(has(set, member).into()));
    Ok(())
}

fn smembers(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_set(call.reply, call.keys.read(args[1])?.unwrap_or(&Set::default()));
    Ok(())
}

fn write_set(reply: &mut Reply, set: &Set) {
    reply.set(set.len());
    set.iter().for_each(|member| reply.bulk(member));
}

fn smove(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (source, destination, member) = (args[1], args[2], args[3]);
    let found = call.keys.read::<Set>(source)?.map(|set| set.contains(member));
    if found.is_some() {
        // A destination of the wrong type must be refused before the member has left.
        call.keys.read::<Set>(destination)?;
    }
    if found == Some(true) && source != destination {
        let mut set = call.keys.edit_or_create::<Set>(source)?;
        set.remove(member);
        set.changed("srem");
        drop(set);
        add(call, destination, &[member])?;
    }
    call.reply.integer((found == Some(true)).into());
    Ok(())
}

fn spop(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = pop::count(args)?;
    let Some(mut set) = call.keys.edit::<Set>(args[1])? else {
        if count.is_some() {
            call.reply.set(0)
        } else {
            call.reply.null()
        }
        return Ok(());
    };
    let taken = count.unwrap_or(1).min(set.len());
    if count.is_some() && taken == set.len() {
        write_set(call.reply, &std::mem::take(&mut *set));
    } else {
        if count.is_some() {
            call.reply.set(taken);
        }
        for _ in 0..taken {
            let member = set.element(fastrand::usize(..set.len())).0.to_vec();
            set.remove(&member);
            call.reply.bulk(member);
        }
    }
    if taken > 0 {
        set.changed("spop");
    }
    Ok(())
}

/// The sets that a command combines, `None` for each missing key.
type Sets<'a> = Vec<Option<&'a Set>>;

fn read_sets<'a>(keys: &'a Keyspace<'_>, names: &[&[u8]]) -> Result<Sets<'a>, Error> {
    Ok(names.iter().map(|name| keys.read::<Set>(name)).collect::<Result<_, _>>()?)
}

fn answer(call: &mut Call, args: &[&[u8]], combine: fn(Sets<'_>) -> Set) -> CommandResult {
    write_set(call.reply, &combine(read_sets(call.keys, &args[1..])?));
    Ok(())
}

fn keep(
    call: &mut Call,
    args: &[&[u8]],
    combine: fn(Sets<'_>) -> Set,
    event: &'static str,
) -> CommandResult {
    let result = combine(read_sets(call.keys, &args[2..])?);
    store(call, args[1], result, event)
}

fn sinter(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let members: Vec<_> = common(read_sets(call.keys, &args[1..])?).collect();
    call.reply.set(members.len());
    members.into_iter().for_each(|member| call.reply.bulk(member));
    Ok(())
}

fn sintercard(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (names, options) = (args[2..].split_at_checked(key_count(args[1])?))
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))?;
    let limit = cardinality_limit(options)?;
    call.reply.count(common(read_sets(call.keys, names)?).take(limit).count());
    Ok(())
}

fn union(sets: Sets<'_>) -> Set {
    sets.into_iter().flatten().flat_map(Set::iter).collect()
}

/// The members of every set, found from the smallest.
fn common(mut sets: Sets<'_>) -> impl Iterator<Item = &[u8]> {
    sets.sort_by_key(|set| set.map(Set::len));
    let smallest = sets[0].into_iter().flat_map(Set::iter);
    smallest.filter(move |member| sets[1..].iter().all(|&set| has(set, member)))
}

fn difference(sets: Sets<'_>) -> Set {
    let Some(first) = sets[0] else { return Set::default() };
    let mut left: foldhash::HashSet<_> = first.iter().collect();
    for other in sets[1..].iter().flatten() {
        // Each set costs no more than the smaller of it and what is left.
        if other.len() < left.len() {
            other.iter().for_each(|member| _ = left.remove(member));
        } else {
            left.retain(|member| !other.contains(member));
        }
    }
    first.iter().filter(|member| left.contains(member)).collect()
}
