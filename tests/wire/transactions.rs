//! `MULTI` and `WATCH`.

use crate::rig::{NIL, OK, Wire, bulk, start};

const QUEUED: &str = "+QUEUED\r\n";

fn commits(wire: &mut Wire) -> bool {
    wire.expect("MULTI", OK);
    wire.expect("PING", QUEUED);
    wire.ask("EXEC") != "*-1\r\n"
}

#[test]
fn any_change_to_a_watched_key_breaks_the_watch_and_nothing_else_does() {
    let (yard, mut watcher) = start();
    let mut other = Wire::to(&yard);
    let cases = [
        ("SET job ada KEEPTTL", true),
        ("PEXPIRE job 900", true),
        ("DEL job", true),
        ("YARD.CLOCK ADVANCE 500", true),
        ("YARD.EXPIRE job", true),
        ("FLUSHDB", true),
        ("SWAPDB 0 1", true),
        ("YARD.CLOCK ADVANCE 499", false),
        ("SET job bob NX", false),
        ("SET other bob", false),
        ("SWAPDB 2 3", false),
    ];
    for (line, breaks) in cases {
        watcher.expect("SET job ada PX 500", OK);
        watcher.expect("WATCH job", OK);
        other.ask(line);
        assert_eq!(commits(&mut watcher), !breaks, "{line}");
        assert!(commits(&mut watcher), "EXEC forgets the watch");
    }
}

#[test]
fn a_refused_command_spoils_the_transaction_and_a_failed_one_does_not() {
    let (_yard, mut wire) = start();
    for refused in ["GET", "GRAB job", "YARD.RESET"] {
        wire.expect("MULTI", OK);
        wire.expect("SET job ada", QUEUED);
        wire.expect_error(refused, "ERR");
        wire.expect_error("EXEC", "EXECABORT Transaction discarded because of previous errors.");
        wire.expect("GET job", NIL);
    }
    wire.expect("MULTI", OK);
    wire.expect_error("MULTI", "ERR MULTI calls can not be nested");
    ["SET job ada", "INCR job", "GET job"].iter().for_each(|line| wire.expect(line, QUEUED));
    wire.expect(
        "EXEC",
        format!("*3\r\n{OK}-ERR value is not an integer or out of range\r\n{}", bulk("ada")),
    );
}

#[test]
fn no_client_sees_half_of_a_transaction_or_script() {
    let (yard, mut reader) = start();
    let keys: Vec<_> = (0..8).map(|number| format!("account:{number}")).collect();
    let transaction = format!(
        "MULTI\r\n{}EXEC\r\n",
        keys.iter().map(|key| format!("INCR {key}\r\n")).collect::<String>()
    );
    let script = "EVAL \"for n = 0, 7 do redis.call('incr', 'account:' .. n) end\" 0\r\n";
    let _writers = [&transaction, script].map(|step| {
        let mut writer = Wire::to(&yard);
        writer.send_raw(step.repeat(300));
        writer
    });
    crate::rig::eventually(|| {
        let balances = reader.strings(&format!("MGET {}", keys.join(" ")));
        assert!(balances.is_empty() || balances == vec![balances[0].clone(); 8], "{balances:?}");
        balances.first().is_some_and(|balance| balance == "600")
    });
}
