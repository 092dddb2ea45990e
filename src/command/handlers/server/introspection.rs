//! `COMMAND`: the table, as clients read it.

use crate::command::handlers::prelude::*;
use crate::command::table::{self, Row, resolve, syntax};
use crate::glob;
use crate::resp::Reply;

const fn row(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::NONE, Keys::NONE, handler)
        .in_categories(Categories::CONNECTION)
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
    row("command|getkeysandflags", -3, getkeysandflags)
        .doc("command [arg ...]", "Picks out the keys of a request, and how it uses each."),
    help_row("command|help").in_categories(Categories::CONNECTION),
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
    let Keys { first, last, step, .. } = row.keys;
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
        &row.categories().names().map(|category| format!("@{category}")).collect::<Vec<_>>(),
        reply,
    );
    reply.set(0);
    let specs = key_specs(row);
    reply.set(specs.len());
    specs.into_iter().for_each(|spec| write_key_spec(row, spec, reply));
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

struct KeySpec {
    flags: KeyFlags,
    start: Start,
    kind: &'static str,
    fields: [(&'static str, i64); 3],
}

/// The first key has a spec of its own if it is used otherwise than the rest.
fn key_specs(row: &Row) -> Vec<KeySpec> {
    let Keys { first, last, step, count_at, counted_step, streams_at, .. } = row.keys;
    let [first_flags, flags] = row.key_flags;
    let range = |flags, first: usize, last: isize| {
        let last = if last < 0 { last } else { last - first as isize };
        let fields = [("lastkey", last as i64), ("keystep", step as i64), ("limit", 0)];
        KeySpec { flags, start: Start::Index(first), kind: "range", fields }
    };
    let mut specs = match first {
        0 => Vec::new(),
        _ if first_flags == flags || last == first as isize => {
            vec![range(first_flags, first, last)]
        }
        _ => vec![range(first_flags, first, first as isize), range(flags, first + 1, last)],
    };
    if count_at != 0 {
        let fields = [("keynumidx", 0), ("firstkey", 1), ("keystep", counted_step as i64)];
        specs.push(KeySpec { flags, start: Start::Index(count_at), kind: "keynum", fields });
    }
    if streams_at != 0 {
        let fields = [("lastkey", -1), ("keystep", 1), ("limit", 2)];
        specs.push(KeySpec { flags, start: Start::StreamsFrom(streams_at), kind: "range", fields });
    }
    specs
}

fn write_key_spec(row: &Row, KeySpec { flags, start, kind, fields }: KeySpec, reply: &mut Reply) {
    let mut names =
        if row.flags.contains(Flags::PUBSUB) { vec!["not_key".into()] } else { flags.names() };
    names.extend(row.key_flags_by_options.map(|_| "variable_flags".into()));
    reply.map(3);
    reply.bulk("flags");
    write_statuses(&names, reply);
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
                    let category = Categories::named(value).unwrap_or(Categories::empty());
                    rows.retain(|row| row.categories().intersects(category))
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
    call.reply.bulks(keys_of(request)?.into_iter().map(|(position, _)| request[position]));
    Ok(())
}

fn getkeysandflags(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let request = &args[2..];
    let keys = keys_of(request)?;
    call.reply.array(keys.len());
    for (position, flags) in keys {
        call.reply.array(2);
        call.reply.bulk(request[position]);
        write_statuses(&flags.names(), call.reply);
    }
    Ok(())
}

fn keys_of(request: &[&[u8]]) -> Result<Vec<(usize, KeyFlags)>, Error> {
    let row = resolve(request).map_err(|_| Error::new("ERR Invalid command specified"))?;
    if row.keys == Keys::NONE || row.flags.contains(Flags::PUBSUB) {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !row.takes(request.len()) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let keys: Vec<_> = row.keys_with_flags(request).collect();
    if keys.is_empty() && !row.flags.intersects(Flags::SCRIPT) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    Ok(keys)
}
