//! The `YARD.*` rows. They span nodes, so each is handed up to the yard, which carries it out.

use super::prelude::*;
use crate::command::dispatch::session::Effect;
use crate::node::control::ControlRequest;
use crate::resp::OwnedArgs;

pub const FLAGS: Flags = Flags::CONTROL
    .union(Flags::ADMIN)
    .union(Flags::NOSCRIPT)
    .union(Flags::NO_MULTI)
    .union(Flags::ALLOW_BUSY);

const fn row(
    name: &'static str,
    arity: i32,
    syntax: &'static str,
    summary: &'static str,
) -> Command {
    Command::new(name, arity, FLAGS, Keys::NONE, forward).doc(syntax, summary)
}

register!(Group::Yard, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("yard.clock", "Moves time."),
    row("yard.clock|freeze", 2, "", "Stops the clock."),
    row("yard.clock|resume", 2, "", "Restarts the clock, with no jump."),
    row(
        "yard.clock|advance",
        -3,
        "ms [NODE n]",
        "Moves the clock on, and answers once all that fell due has happened.",
    ),
    help_row("yard.clock|help"),
    row("yard.expire", -2, "key [FIELD field] [NODE n]", "Ends a lease now, as if it had run out."),
    Command::parent("yard.fault", "Fails on cue."),
    row(
        "yard.fault|add",
        -2,
        "<BEFORE | AFTER> command <EXPIRE | ADVANCE ms | DELAY ms | HOLD | ERROR text | DISCONNECT> [KEY glob] \
         [SCRIPT glob] [CLIENT name] [NODE n] [SKIP n] [TIMES n]",
        "Adds a rule and answers its id.",
    ),
    row("yard.fault|wait", 4, "id ms", "Waits, in real time, until a rule has fired."),
    row("yard.fault|resume", 3, "id", "Lets the requests that a rule holds go on."),
    row("yard.fault|del", 3, "id", "Removes a rule, and lets go what it holds."),
    row("yard.fault|list", 2, "", "Gives the rules and their hit counts."),
    help_row("yard.fault|help"),
    Command::parent("yard.node", "Breaks and mends nodes."),
    row("yard.node|kill", 3, "n", "Makes a node refuse connections and lose its data."),
    row("yard.node|start", 3, "n", "Brings a killed node back, empty, on the same port."),
    row("yard.node|pause", 3, "n", "Makes a node answer nothing, while its leases run out."),
    row("yard.node|resume", 3, "n", "Ends a pause."),
    row("yard.node|lag", 3, "n", "Stops a node's replica following."),
    row("yard.node|failover", 3, "n", "Promotes the replica, losing every write since LAG."),
    row("yard.node|list", 2, "", "Gives each node's number, address and state."),
    help_row("yard.node|help"),
    Command::parent("yard.audit", "Asks the auditor."),
    row("yard.audit|report", 2, "", "Answers the report as JSON."),
    row("yard.audit|reset", 2, "", "Forgets all that was seen."),
    row(
        "yard.audit|expect",
        -3,
        "rule [KEY glob]",
        "Says that this test provokes a finding on purpose.",
    ),
    row(
        "yard.audit|check",
        2,
        "",
        "Fails on this test's unexpected findings, unmet expectations and unfired rules.",
    ),
    help_row("yard.audit|help"),
    Command::parent("yard.test", "Tells the auditor which test is running."),
    row("yard.test|begin", 3, "name", "Starts a test. Keys, fault rules and the clock stay."),
    row(
        "yard.test|end",
        -2,
        "[EXPLAIN [PASSED]]",
        "Ends the test, and answers as YARD.AUDIT CHECK does, or with its findings in full.",
    ),
    help_row("yard.test|help"),
    row("yard.reset", -1, "[test]", "Makes the yard as new, for the next test."),
    row("yard.new", 2, "test", "Opens a private yard and answers its nodes' addresses."),
    row(
        "yard.drop",
        -2,
        "test [EXPLAIN]",
        "Closes a private yard, and can answer its test's findings in full.",
    ),
    row(
        "yard.join",
        3,
        "name options",
        "Opens a private yard for a test process. Only the packages' companion sends it.",
    ),
    row(
        "yard.addresses",
        1,
        "",
        "Answers the addresses of the nodes, the Sentinels and the control port.",
    ),
];

pub fn forward(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let request = ControlRequest {
        args: OwnedArgs::new(args),
        protocol: call.reply.protocol,
        db: call.keys.db,
        host: call.session.host(),
    };
    call.session.effect = Some(Effect::Control(request));
    Ok(())
}
