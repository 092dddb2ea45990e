//! What scripts and functions have in common.

use std::time::Instant;

use crate::command::dispatch::script_host::ScriptHost;
use crate::command::dispatch::timing;
use crate::command::handlers::prelude::*;
use crate::node::running::{KillRefusal, Kind};
use crate::resp::Reply;
use crate::script::{self, Host, Invocation, Path};

pub const RUN: Flags = Flags::NOSCRIPT.union(Flags::SKIP_MONITOR);

type Words<'a> = &'a [&'a [u8]];

/// The keys and the other arguments, which follow the count.
#[inline]
pub fn split_keys<'a>(count: i64, args: Words<'a>) -> Result<(Words<'a>, Words<'a>), Error> {
    let count =
        usize::try_from(count).map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
    let too_many = Error::new("ERR Number of keys can't be greater than number of args");
    args[3..].split_at_checked(count).ok_or(too_many)
}

#[inline(always)]
pub fn run_lua(
    call: &mut Call,
    flags: Option<script::Flags>,
    keys: Words,
    argv: Words,
    run: impl FnOnce(Invocation, &mut dyn Host, &mut Reply) -> Path,
) -> Result<Path, Error> {
    let config = &call.session.config;
    let (memory_bytes_max, use_plan) = (config.script_memory_bytes_max, config.script_plans);
    let db = call.keys.db;
    let (mut host, reply) = ScriptHost::new(call, flags, keys)?;
    let path = run(Invocation { keys, argv, memory_bytes_max, use_plan }, &mut host, reply);
    let timed_since = host.timed_since;
    drop(host);
    // A script's SELECT lasts only as long as it does.
    call.keys.db = db;
    if let Some(started) = timed_since {
        timing::finish_script(call, started);
    } else if matches!(path, Path::Vm) {
        // Only a plan is sure to have been quick.
        call.node.clock.catch_up(Instant::now());
    }
    Ok(path)
}

pub fn kill(call: &mut Call, kind: Kind) -> CommandResult {
    call.node.running.kill(kind).map_err(|refusal| match refusal {
        KillRefusal::NotBusy => Error::new("NOTBUSY No scripts in execution right now."),
        KillRefusal::OtherKind => Error::busy(&call.node.running),
        KillRefusal::HasWritten => Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either \
             wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.",
        ),
    })?;
    call.reply.ok();
    Ok(())
}
