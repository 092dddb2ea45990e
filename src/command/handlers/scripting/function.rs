//! `FUNCTION` and `FCALL`.

use super::shared::{RUN, kill, run_lua, split_keys};
use crate::command::handlers::prelude::*;
use crate::glob;
use crate::node::interest::Interest;
use crate::node::running::Kind;
use crate::resp::{Reply, parse_integer};
use crate::script::{Collision, Declaration, Library, Path, Policy};
use crate::store::payload;

const CALL: Flags = RUN.union(Flags::FUNCTION_NAME);
/// With every shard held, no transaction sees a library change under it.
const REMOVE: Flags = Flags::WRITE.union(Flags::NOSCRIPT).union(Flags::ALL_SHARDS);
const ADD: Flags = REMOVE.union(Flags::DENYOOM);
const WHILE_BUSY: Flags = Flags::NOSCRIPT.union(Flags::ALLOW_BUSY);
const ENGINE: &str = "LUA";

const fn row(name: &'static str, arity: i32, flags: Flags, handler: Handler) -> Command {
    Command::new(name, arity, flags, Keys::NONE, handler)
}

register!(Group::Scripting, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("fcall", -3, CALL.union(Flags::MAY_WRITE), Keys::counted(2), fcall)
        .effect(KeyEffect::Script)
        .doc("function numkeys [key ...] [arg ...]", "Runs a library's function as one step."),
    Command::new("fcall_ro", -3, CALL.union(Flags::READONLY), Keys::counted(2), fcall)
        .effect(KeyEffect::Script)
        .doc(
            "function numkeys [key ...] [arg ...]",
            "Runs a function that is flagged `no-writes`.",
        ),
    Command::parent("function", "Manages libraries of functions."),
    row("function|load", -3, ADD, load)
        .doc("[REPLACE] code", "Loads a library, and answers its name."),
    row("function|list", -2, Flags::NOSCRIPT, list)
        .doc("[LIBRARYNAME pattern] [WITHCODE]", "Describes the libraries."),
    row("function|delete", 3, REMOVE, delete).doc("library", "Deletes a library."),
    row("function|flush", -2, REMOVE, flush).doc("[ASYNC | SYNC]", "Deletes all libraries."),
    row("function|dump", 2, Flags::NOSCRIPT, dump).doc("", "Answers all libraries as a payload."),
    row("function|restore", -3, ADD, restore).doc(
        "payload [FLUSH | APPEND | REPLACE]",
        "Loads the libraries in a payload of lockyard's.",
    ),
    row("function|kill", 2, WHILE_BUSY, |call, _| kill(call, Kind::Function))
        .doc("", "Ends the running function, if it has not written."),
    row("function|stats", 2, WHILE_BUSY, stats)
        .doc("", "Tells of the running function, and counts the others."),
    help_row("function|help"),
];

fn fcall(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let function = call.node.functions.get(args[1]).ok_or(Error::new("ERR Function not found"))?;
    let count = parse_integer(args[2]).ok_or(Error::new("ERR Bad number of keys provided"))?;
    let (keys, argv) = split_keys(count, args)?;
    run_lua(call, Some(function.declaration().flags), keys, argv, |invocation, host, reply| {
        function.run(invocation, host, reply);
        Path::Vm
    })?;
    call.node.functions.recount();
    Ok(())
}

fn load(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (source, options) = args[2..].split_last().expect("the arity is checked");
    if let Some(unknown) = options.iter().find(|option| !args::is(option, "replace")) {
        return Err(Error::quoting("ERR Unknown option given: ", unknown, ""));
    }
    let policy = if options.is_empty() { Policy::Append } else { Policy::Replace };
    let name = Library::name_in(source)?;
    if policy == Policy::Append && call.node.functions.has_library(&name) {
        return Err(Error::quoting("ERR Library '", &name, "' already exists"));
    }
    add(call, &[source], policy)?;
    call.reply.bulk(name);
    Ok(())
}

fn add(call: &Call, sources: &[&[u8]], policy: Policy) -> CommandResult {
    let bytes_max = call.session.config.script_memory_bytes_max;
    let libraries = sources.iter().map(|source| Library::load(source, bytes_max));
    let libraries = libraries.collect::<Result<Vec<_>, _>>()?;
    call.node.functions.add(&libraries, policy).map_err(|collision| match collision {
        Collision::Library(name) => Error::quoting("ERR Library ", &name, " already exists"),
        Collision::Function(name) => Error::quoting("ERR Function ", &name, " already exists"),
    })
}

fn list(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (mut pattern, mut with_code, mut words) = (None, false, args[2..].iter());
    while let Some(word) = words.next() {
        if !with_code && args::is(word, "withcode") {
            with_code = true;
        } else if pattern.is_none() && args::is(word, "libraryname") {
            let given =
                words.next().ok_or(Error::new("ERR library name argument was not given"))?;
            pattern = Some(given.to_ascii_lowercase());
        } else {
            return Err(Error::quoting("ERR Unknown argument ", word, ""));
        }
    }
    let (mut libraries, reply) = (call.node.functions.libraries(), &mut *call.reply);
    if let Some(pattern) = pattern {
        libraries.retain(|library| glob::matches(&pattern, &library.name.to_ascii_lowercase()));
    }
    reply.array(libraries.len());
    for library in libraries {
        reply.map(3 + usize::from(with_code));
        reply.bulk("library_name");
        reply.bulk(&library.name);
        ["engine", ENGINE, "functions"].iter().for_each(|word| reply.bulk(word));
        reply.array(library.functions.len());
        library.functions.iter().for_each(|function| describe(function, reply));
        if with_code {
            reply.bulk("library_code");
            reply.bulk(&library.source);
        }
    }
    Ok(())
}

fn describe(function: &Declaration, reply: &mut Reply) {
    let flags = function.flags.names();
    reply.map(3);
    reply.bulk("name");
    reply.bulk(&function.name);
    reply.bulk("description");
    reply.bulk_or_null(function.description.as_ref());
    reply.bulk("flags");
    reply.set(flags.len());
    flags.iter().for_each(|flag| reply.status(flag));
}

fn delete(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if !call.node.functions.remove(args[2]) {
        return Err(Error::new("ERR Library not found"));
    }
    call.reply.ok();
    Ok(())
}

fn flush(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if args.len() > 3 {
        return Err(Error::subcommand_syntax(args));
    }
    if !args::is_flush_mode(&args[2..]) {
        return Err(Error::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"));
    }
    call.node.functions.flush();
    call.reply.ok();
    Ok(())
}

fn dump(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let libraries = call.node.functions.libraries();
    let sources: Vec<_> = libraries.iter().map(|library| &library.source[..]).collect();
    call.reply.bulk(payload::dump_libraries(&sources));
    Ok(())
}

fn restore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let policies =
        [("flush", Policy::Flush), ("append", Policy::Append), ("replace", Policy::Replace)];
    let policy = match args[3..] {
        [] => Policy::Append,
        [word] => args::choose(word, &policies).ok_or(Error::new(
            "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
        ))?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let sources = payload::restore_libraries(args[2])?;
    add(call, &sources.ok_or(Error::new("ERR given type is not a function"))?, policy)?;
    call.reply.ok();
    Ok(())
}

fn stats(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let (running, reply) = (call.node.running.function(), &mut *call.reply);
    if running.is_none() && call.node.interests.any(Interest::BUSY) {
        return Err(Error::busy(&call.node.running));
    }
    reply.map(2);
    reply.bulk("running_script");
    if let Some(running) = running {
        reply.map(3);
        reply.bulk("name");
        reply.bulk(&running.name);
        reply.bulk("command");
        reply.bulks(running.request.args());
        reply.bulk("duration_ms");
        reply.integer(running.since.elapsed().as_millis() as i64);
    } else {
        reply.null();
    }
    let (libraries, functions) = call.node.functions.counts();
    reply.bulk("engines");
    reply.map(1);
    reply.bulk(ENGINE);
    reply.map(2);
    for (name, count) in [("libraries_count", libraries), ("functions_count", functions)] {
        reply.bulk(name);
        reply.count(count);
    }
    Ok(())
}
