//! ACL users, in what is lockyard's own. The differential test has the rest.

use std::fs;

use lockyard::Builder;

use crate::rig::{OK, Wire, frozen, start, start_with};

fn with_users(users: &[&str]) -> Builder {
    users.iter().fold(frozen(), |builder, user| builder.option("user", [user]))
}

fn refusal(builder: Builder) -> String {
    builder.start().map(drop).unwrap_err().to_string()
}

#[test]
fn native_locks_and_control_commands_have_categories() {
    let (_yard, mut wire) = start_with(with_users(&["app on >pw ~job:* +@all -@dangerous"]));
    wire.expect("AUTH app pw", OK);
    wire.integer("LOCK.ACQUIRE job:1 1000");
    wire.expect_error("LOCK.ACQUIRE other 1000", "NOPERM No permissions to access a key");
    wire.expect_error("YARD.CLOCK ADVANCE 1", "NOPERM User app has no permissions to run");
    wire.expect(
        "ACL SETUSER app +@yard",
        "-NOPERM User app has no permissions to run the 'acl|setuser' command\r\n",
    );
    wire.expect("RESET", "+RESET\r\n");
    wire.expect("ACL SETUSER app +@yard -@lock", OK);
    wire.expect("AUTH app pw", OK);
    wire.advance(1);
    wire.expect_error("LOCK.INFO job:1", "NOPERM");
}

#[test]
fn a_waiter_that_loses_the_right_leaves_the_lock_to_the_next() {
    let (yard, mut admin) = start_with(with_users(&["app on nopass ~* +@all"]));
    let [mut first, mut second] = [(); 2].map(|()| Wire::to(&yard));
    admin.integer("LOCK.ACQUIRE job 1000");
    first.expect("AUTH app any", OK);
    for (waiter, count) in [(&mut first, 1), (&mut second, 2)] {
        waiter.send("LOCK.ACQUIRE job 1000 WAIT 5000");
        admin.await_blocked(count);
    }
    admin.expect("ACL SETUSER app resetkeys", OK);
    admin.advance(1000);
    assert!(first.read().starts_with("-NOPERM"));
    second.read_integer();
}

#[test]
fn a_transaction_is_checked_against_keys_that_were_taken_away() {
    let (_yard, mut wire) = start();
    for request in ["MULTI", "ACL SETUSER default resetkeys", "SET k v"] {
        wire.ask(request);
    }
    assert!(wire.ask("EXEC").ends_with("no permission to touch the specified keys\r\n"));
}

#[test]
fn every_node_and_private_yard_starts_with_the_users() {
    let (yard, mut wire) = start_with(with_users(&["app on >pw +ping"]).nodes(2));
    wire.expect("ACL SETUSER app resetpass", OK);
    let private = wire.strings("YARD.NEW other").pop().unwrap();
    let private = private.trim_start_matches("redis://").parse().unwrap();
    for address in [yard.node_addresses()[1], private] {
        Wire::at(address).expect("AUTH app pw", OK);
    }
}

#[test]
fn no_password_reaches_a_monitor_or_the_slow_log() {
    let (yard, mut wire) = start_with(frozen().option("slowlog-log-slower-than", ["0"]));
    let mut monitor = Wire::to(&yard);
    monitor.expect("MONITOR", OK);
    for request in [
        "ACL SETUSER auth on >hunter2 +@all",
        "AUTH auth hunter2",
        "AUTH hunter2",
        "HELLO 2 SETNAME auth AUTH auth hunter2",
        "HELLO 2 AUTH nobody hunter2 AUTH auth hunter2",
        "ACL DRYRUN auth ACL DRYRUN auth AUTH hunter2",
        "COMMAND GETKEYS AUTH hunter2",
        "CONFIG SET timeout 0 REQUIREPASS hunter2",
        "ECHO end",
    ] {
        wire.ask(request);
    }
    let lines =
        std::iter::repeat_with(|| monitor.read()).take_while(|line| !line.contains("\"end\""));
    for text in [lines.collect(), wire.ask("SLOWLOG GET -1")] {
        assert!(text.contains("(redacted)") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_wrong_user_stops_the_start_and_shows_no_password() {
    for (users, cause) in [
        (&["a on hunter2"][..], "user 'a': Syntax error"),
        (&["a >hunter2 +gett"], "'+gett': Unknown command"),
        (&["a (>hunter2"], "Unmatched parenthesis"),
        (&["a >\"hunter2"], "unbalanced quotes"),
        (&["'a >hunter2'"], "can't contain spaces"),
        (&["a", "a >hunter2"], "Duplicate user 'a'"),
    ] {
        let message = refusal(with_users(users));
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
    assert!(refusal(with_users(&["a"]).option("aclfile", ["x"])).contains("exclude each other"));
}

#[test]
fn an_acl_file_loads_as_editors_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("users.acl");
    let builder = || frozen().option("aclfile", [path.to_str().unwrap()]);
    let missing = std::fs::read(&path).unwrap_err();
    assert!(refusal(builder()).contains(&format!("users.acl': {missing}")));
    let text = "\u{feff}# workers\r\n\r\n  USER app\ton  >pw +ping \r\nuser b";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16] {
        fs::write(&path, bytes).unwrap();
        let (_yard, mut wire) = start_with(builder());
        assert_eq!(wire.strings("ACL USERS"), ["app", "b", "default"]);
        wire.expect("AUTH app pw", OK);
    }
    fs::write(&path, "\nuser a hunter2").unwrap();
    assert!(refusal(builder()).ends_with("users.acl:2: Syntax error."));
}
