//! `EVAL`, `EVALSHA` and `SCRIPT`.

use super::shared::{RUN, kill, run_lua, split_keys};
use crate::command::dispatch::script_host::{NO_SCRIPT, find_script};
use crate::command::handlers::prelude::*;
use crate::node::running::Kind;
use crate::script::{self, LoadedBy, Path};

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
    Command::new(
        "script|kill",
        2,
        Flags::NOSCRIPT.union(Flags::ALLOW_BUSY),
        Keys::NONE,
        |call, _| kill(call, Kind::Script),
    )
    .doc("", "Ends the running scripts that have not written."),
    help_row("script|help"),
];

const SHA_DIGITS: usize = 40;

fn eval(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.row.flags.contains(Flags::SCRIPT_SHA) && args[1].len() != SHA_DIGITS {
        return Err(NO_SCRIPT);
    }
    let (keys, argv) = split_keys(args::integer(args[2])?, args)?;
    let found;
    let script = match call.script {
        Some(script) => script,
        None => {
            found = find_script(call.node, call.row, args[1])?;
            &found
        }
    };
    let path = run_lua(call, script.flags(), keys, argv, |invocation, host, reply| {
        script::run(script, invocation, host, reply)
    })?;
    match path {
        Path::Plan => call.node.stats.script_runs_plan.count(call.keys),
        Path::Vm => call.node.stats.script_runs_vm.count(call.keys),
    };
    Ok(())
}

fn load(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk(call.node.scripts.load(args[2], LoadedBy::Load)?.sha());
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
