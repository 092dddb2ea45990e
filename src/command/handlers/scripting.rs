//! `EVAL`, `EVALSHA` and `SCRIPT`.

use super::prelude::*;
use crate::command::dispatch::script_host::{NO_SCRIPT, ScriptHost, find_script};
use crate::command::dispatch::timing;
use crate::node::running::KillRefusal;
use crate::script::{self, Invocation, Origin, Path};

const RUN: Flags = Flags::NOSCRIPT.union(Flags::SKIP_MONITOR);
const BY_TEXT: Flags = RUN.union(Flags::SCRIPT_TEXT);
const BY_SHA: Flags = RUN.union(Flags::SCRIPT_SHA);

register!(Group::Scripting, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("eval", -3, BY_TEXT.union(Flags::MAY_WRITE), Keys::counted(2), eval)
        .effect(KeyEffect::Script)
        .doc("script numkeys [key ...] [arg ...]", "Runs a Lua script as one step."),
    Command::new("evalsha", -3, BY_SHA.union(Flags::MAY_WRITE), Keys::counted(2), eval)
        .effect(KeyEffect::Script)
        .doc("sha1 numkeys [key ...] [arg ...]", "Runs a cached script."),
    Command::new("eval_ro", -3, BY_TEXT.union(Flags::READONLY), Keys::counted(2), eval)
        .effect(KeyEffect::Script)
        .doc("script numkeys [key ...] [arg ...]", "Runs a script that may not write."),
    Command::new("evalsha_ro", -3, BY_SHA.union(Flags::READONLY), Keys::counted(2), eval)
        .effect(KeyEffect::Script)
        .doc("sha1 numkeys [key ...] [arg ...]", "Runs a cached script that may not write."),
    Command::parent("script", "Manages scripts."),
    Command::new("script|load", 3, Flags::NOSCRIPT, Keys::NONE, load)
        .doc("script", "Caches a script and answers its SHA-1."),
    Command::new("script|exists", -3, Flags::NOSCRIPT, Keys::NONE, exists)
        .doc("sha1 [sha1 ...]", "Tells which scripts are cached."),
    Command::new("script|flush", -2, Flags::NOSCRIPT, Keys::NONE, flush)
        .doc("[ASYNC | SYNC]", "Empties the script cache."),
    Command::new("script|kill", 2, Flags::NOSCRIPT.union(Flags::ALLOW_BUSY), Keys::NONE, kill)
        .doc("", "Ends the running scripts that have not written."),
    help_row("script|help"),
    Command::parent("function", "What harnesses send to a server that has no functions."),
    Command::new(
        "function|flush",
        -2,
        Flags::WRITE.union(Flags::NOSCRIPT),
        Keys::NONE,
        flush_functions,
    )
    .effect(KeyEffect::None)
    .doc("[ASYNC | SYNC]", "Succeeds: there are never any functions."),
    Command::new("function|list", -2, Flags::NOSCRIPT, Keys::NONE, list_functions)
        .doc("[LIBRARYNAME pattern] [WITHCODE]", "Answers an empty list."),
    help_row("function|help"),
];

const SHA_DIGITS: usize = 40;

fn eval(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.row.flags.contains(Flags::SCRIPT_SHA) && args[1].len() != SHA_DIGITS {
        return Err(NO_SCRIPT);
    }
    let key_count = usize::try_from(args::integer(args[2])?)
        .map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
    let (keys, argv) = args[3..]
        .split_at_checked(key_count)
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))?;
    let found;
    let script = match call.script {
        Some(script) => script,
        None => {
            found = find_script(call.node, call.row, args[1])?;
            &found
        }
    };
    let config = &call.session.config;
    let invocation = Invocation {
        keys,
        argv,
        memory_bytes_max: config.script_memory_bytes_max,
        use_plan: config.script_plans,
    };
    let db = call.keys.db;
    let (mut host, reply) = ScriptHost::new(call, script, keys)?;
    let path = script::run(script, invocation, &mut host, reply);
    let timed_since = host.timed_since;
    drop(host);
    timed_since.into_iter().for_each(|started| timing::finish_script(call, started));
    // A script's SELECT lasts only as long as it does.
    call.keys.db = db;
    match path {
        Path::Plan => call.node.stats.script_runs_plan.count(call.keys),
        Path::Vm => call.node.stats.script_runs_vm.count(call.keys),
    };
    Ok(())
}

fn load(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk(call.node.scripts.load(args[2], Origin::Load)?.sha());
    Ok(())
}

fn exists(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.array(args.len() - 2);
    args[2..]
        .iter()
        .for_each(|sha| call.reply.integer(call.node.scripts.get(sha).is_some().into()));
    Ok(())
}

fn flush(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if !args::is_flush_mode(&args[2..]) {
        return Err(Error::new("ERR SCRIPT FLUSH only support SYNC|ASYNC option"));
    }
    call.node.scripts.flush();
    call.reply.ok();
    Ok(())
}

fn kill(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.node.running.kill().map_err(|refusal| match refusal {
        KillRefusal::NotBusy => Error::new("NOTBUSY No scripts in execution right now."),
        KillRefusal::HasWritten => Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either \
             wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.",
        ),
    })?;
    call.reply.ok();
    Ok(())
}

fn flush_functions(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if args.len() > 3 {
        return Err(Error::subcommand_syntax(args));
    }
    if !args::is_flush_mode(&args[2..]) {
        return Err(Error::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"));
    }
    call.reply.ok();
    Ok(())
}

fn list_functions(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut words = args[2..].iter();
    while let Some(word) = words.next() {
        if args::is(word, "libraryname") {
            words.next().ok_or(Error::new("ERR library name argument was not given"))?;
        } else if !args::is(word, "withcode") {
            return Err(Error::quoting("ERR Unknown argument ", word, ""));
        }
    }
    call.reply.array(0);
    Ok(())
}
