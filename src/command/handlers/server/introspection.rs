//! `COMMAND`: the table, as clients read it.

use crate::command::handlers::prelude::*;
use crate::command::table::{self, Row, resolve, syntax};
use crate::glob;
use crate::resp::Reply;

const fn row(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::NONE, Keys::NONE, handler)
}

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    row("command", -1, info).doc("", "Describes every command."),
    row("command|count", 2, count).doc("", "Counts the commands."),
    row("command|info", -2, info)
        .doc("[name ...]", "Gives commands' arity, flags and key positions."),
    row("command|docs", -2, docs).doc("[name ...]", "Gives commands' summaries and arguments."),
    row("command|list", -2, list)
        .doc("[FILTERBY <MODULE name | ACLCAT category | PATTERN pattern>]", "Names the commands."),
    row("command|getkeys", -3, getkeys)
        .doc("command [arg ...]", "Picks out the keys of a request."),
    help_row("command|help"),
];

fn count(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.count(table::top_rows().len());
    Ok(())
}

/// The rows named after the subcommand, or all.
fn named(args: &[&[u8]]) -> Vec<Option<&'static Row>> {
    match args.get(2..) {
        None | Some([]) => table::top_rows().iter().map(Some).collect(),
        Some(names) => names.iter().map(|name| table::find_by_full_name(name)).collect(),
    }
}

fn info(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let rows = named(args);
    call.reply.array(rows.len());
    for row in rows {
        match row {
            _ if call.reply.overflowed() => break,
            Some(row) => write_info(row, call.reply),
            None => call.reply.null(),
        }
    }
    Ok(())
}

fn write_info(row: &Row, reply: &mut Reply) {
    let Keys { first, last, step, count_at, counted_step, streams_at, .. } = row.keys;
    let flags = row.flags.redis_flags().iter_names().map(|(name, _)| name.to_lowercase());
    reply.array(10);
    reply.bulk(row.name);
    reply.integer(row.arity.into());
    write_statuses(
        &flags.chain(row.keys.are_movable().then(|| "movablekeys".into())).collect::<Vec<_>>(),
        reply,
    );
    [first as i64, last as i64, step as i64]
        .into_iter()
        .for_each(|position| reply.integer(position));
    write_statuses(
        &categories(row).map(|category| format!("@{category}")).collect::<Vec<_>>(),
        reply,
    );
    reply.set(0);
    reply.set([first, count_at, streams_at].iter().filter(|at| **at != 0).count());
    if first != 0 {
        let last = if last < 0 { last } else { last - first as isize };
        write_key_spec(
            row,
            Start::Index(first),
            "range",
            [("lastkey", last as i64), ("keystep", step as i64), ("limit", 0)],
            reply,
        );
    }
    if count_at != 0 {
        write_key_spec(
            row,
            Start::Index(count_at),
            "keynum",
            [("keynumidx", 0), ("firstkey", 1), ("keystep", counted_step as i64)],
            reply,
        );
    }
    if streams_at != 0 {
        let fields = [("lastkey", -1), ("keystep", 1), ("limit", 2)];
        write_key_spec(row, Start::StreamsFrom(streams_at), "range", fields, reply);
    }
    if row.subcommands.is_empty() {
        reply.set(0)
    } else {
        reply.array(row.subcommands.len())
    }
    row.subcommands.iter().for_each(|row| write_info(row, reply));
}

/// Where a run of keys begins.
enum Start {
    Index(usize),
    StreamsFrom(usize),
}

fn write_key_spec(
    row: &Row,
    start: Start,
    kind: &str,
    fields: [(&str, i64); 3],
    reply: &mut Reply,
) {
    let flags: &[&str] = match row.flags {
        flags if flags.contains(Flags::PUBSUB) => &["not_key"],
        flags if flags.intersects(Flags::WRITE | Flags::MAY_WRITE) => &["RW", "access", "update"],
        _ => &["RO", "access"],
    };
    reply.map(3);
    reply.bulk("flags");
    write_statuses(flags, reply);
    let start_step = |reply: &mut Reply, step, kind, fields| {
        reply.bulk(step);
        reply.map(2);
        ["type", kind, "spec"].iter().for_each(|word| reply.bulk(word));
        reply.map(fields);
    };
    match start {
        Start::Index(at) => {
            start_step(reply, "begin_search", "index", 1);
            reply.bulk("index");
            reply.count(at);
        }
        Start::StreamsFrom(at) => {
            start_step(reply, "begin_search", "keyword", 2);
            ["keyword", "STREAMS", "startfrom"].iter().for_each(|word| reply.bulk(word));
            reply.count(at);
        }
    }
    start_step(reply, "find_keys", kind, fields.len());
    for (name, value) in fields {
        reply.bulk(name);
        reply.integer(value);
    }
}

fn write_statuses(words: &[impl AsRef<[u8]>], reply: &mut Reply) {
    reply.set(words.len());
    words.iter().for_each(|word| reply.status(word));
}

fn categories(row: &Row) -> impl Iterator<Item = &'static str> {
    let has = |flag| row.flags.contains(flag);
    let group = match row.group {
        Group::Generic => "keyspace",
        Group::SortedSet => "sortedset",
        Group::Transactions => "transaction",
        other => other.name(),
    };
    let categories = [
        ("read", has(Flags::READONLY)),
        ("write", has(Flags::WRITE)),
        (group, !matches!(row.group, Group::Server | Group::Cluster)),
        ("admin", has(Flags::ADMIN)),
        (if has(Flags::FAST) { "fast" } else { "slow" }, true),
        ("blocking", has(Flags::BLOCKING)),
        ("dangerous", has(Flags::ADMIN)),
    ];
    categories.into_iter().filter_map(|(category, applies)| applies.then_some(category))
}

fn docs(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_docs(&named(args).into_iter().flatten().collect::<Vec<_>>(), call.reply);
    Ok(())
}

fn write_docs(rows: &[&Row], reply: &mut Reply) {
    reply.map(rows.len());
    for row in rows {
        if reply.overflowed() {
            return;
        }
        reply.bulk(row.name);
        reply.map(
            2 + usize::from(!row.syntax.is_empty()) + usize::from(!row.subcommands.is_empty()),
        );
        ["summary", row.summary, "group", row.group.name()]
            .iter()
            .for_each(|text| reply.bulk(text));
        if !row.syntax.is_empty() {
            reply.bulk("arguments");
            syntax::write_arguments(row.syntax, reply);
        }
        if !row.subcommands.is_empty() {
            reply.bulk("subcommands");
            write_docs(&row.subcommands.iter().collect::<Vec<_>>(), reply);
        }
    }
}

fn list(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut rows: Vec<_> = table::all_rows().collect();
    match args[2..] {
        [] => {}
        [option, filter, value] if args::is(option, "filterby") => {
            match &filter.to_ascii_lowercase()[..] {
                b"module" => rows.clear(),
                b"aclcat" => {
                    rows.retain(|row| categories(row).any(|category| args::is(value, category)))
                }
                b"pattern" => rows
                    .retain(|row| glob::matches(&value.to_ascii_lowercase(), row.name.as_bytes())),
                _ => return Err(Error::SYNTAX),
            }
        }
        _ => return Err(Error::SYNTAX),
    }
    call.reply.bulks(rows.iter().map(|row| row.name));
    Ok(())
}

fn getkeys(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let request = &args[2..];
    let row = resolve(request).map_err(|_| Error::new("ERR Invalid command specified"))?;
    if row.keys == Keys::NONE || row.flags.contains(Flags::PUBSUB) {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !row.takes(request.len()) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let keys: Vec<_> = row.keys.of(request).collect();
    if keys.is_empty() && !row.flags.intersects(Flags::SCRIPT) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    call.reply.bulks(keys);
    Ok(())
}
