//! What a client hears unasked: messages, keyspace notifications, invalidations and `MONITOR`.

use crate::rig::{OK, Wire, bulk, bulks, eventually, frozen, start, start_with};

fn invalidation(key: &str) -> String {
    format!(">2\r\n{}{}", bulk("invalidate"), bulks(&[key]))
}

#[test]
fn a_message_reaches_channels_and_patterns_in_each_ones_protocol() {
    let (yard, mut publisher) = start();
    let (mut direct, mut matching) = (Wire::to(&yard), Wire::to(&yard).resp3());
    direct.expect(
        "SUBSCRIBE freed:job",
        format!("*3\r\n{}{}:1\r\n", bulk("subscribe"), bulk("freed:job")),
    );
    matching.ask("PSUBSCRIBE freed:*");
    publisher.expect("EVAL \"return redis.call('publish', 'freed:job', 0)\" 0", ":2\r\n");
    assert_eq!(direct.read(), bulks(&["message", "freed:job", "0"]));
    assert_eq!(
        matching.read(),
        bulks(&["pmessage", "freed:*", "freed:job", "0"]).replacen('*', ">", 1)
    );
    direct.expect_error("GET job", "ERR Can't execute 'get'");
    direct.expect("PING", bulks(&["pong", ""]));
    matching.expect("GET job", "_\r\n");
    publisher.expect("SPUBLISH freed:job 0", ":0\r\n");
    drop((direct, matching));
    eventually(|| publisher.integer("PUBLISH freed:job 0") == 0);
}

#[test]
fn no_message_follows_the_confirmation_of_leaving() {
    let (yard, mut subscriber) = start();
    let mut publisher = Wire::to(&yard);
    for _ in 0..50 {
        subscriber.ask("SUBSCRIBE news");
        publisher.send_raw("PUBLISH news x\r\n".repeat(100));
        subscriber.send("UNSUBSCRIBE");
        while subscriber.read().contains("message") {}
        subscriber.expect("PING", "+PONG\r\n");
    }
}

#[test]
fn leases_are_announced_as_they_end_in_deadline_order() {
    let (yard, mut wire) = start_with(frozen().option("notify-keyspace-events", ["Ex"]));
    let mut listener = Wire::to(&yard);
    listener.ask("SUBSCRIBE __keyevent@0__:expired");
    let leases = [("third", 86_400_000), ("first", 63), ("second", 64), ("fourth", 86_400_001)];
    leases.iter().for_each(|(key, ms)| wire.expect(&format!("SET {key} ada PX {ms}"), OK));
    wire.advance(100_000_000);
    for key in ["first", "second", "third", "fourth"] {
        assert_eq!(listener.read(), bulks(&["message", "__keyevent@0__:expired", key]));
    }
    wire.expect("YARD.CLOCK RESUME", OK);
    wire.expect("SET untouched ada PX 1", OK);
    assert_eq!(listener.read(), bulks(&["message", "__keyevent@0__:expired", "untouched"]));
}

#[test]
fn a_read_earns_one_invalidation_even_from_a_script_or_a_lease() {
    let (yard, mut writer) = start();
    let mut reader = Wire::to(&yard).resp3();
    reader.expect("CLIENT TRACKING ON NOLOOP", OK);
    writer.expect("SET job ada PX 500", OK);
    reader.expect("EVAL \"return redis.call('get', 'job')\" 0", bulk("ada"));
    reader.advance(500);
    assert_eq!(reader.read(), invalidation("job"));
    writer.expect("SET job bob", OK);
    reader.expect("GET job", bulk("bob"));
    reader.expect("DEL job", ":1\r\n");
    reader.expect("PING", "+PONG\r\n");
    writer.expect("FLUSHALL", OK);
    assert_eq!(reader.read(), format!(">2\r\n{}_\r\n", bulk("invalidate")));
}

#[test]
fn tracking_can_be_opted_into_or_broadcast_to_another_connection() {
    let (yard, mut writer) = start();
    let (mut choosy, mut relay) = (Wire::to(&yard).resp3(), Wire::to(&yard));
    for line in ["CLIENT TRACKING ON OPTIN", "GET job:1", "CLIENT CACHING YES", "GET job:2"] {
        choosy.ask(line);
    }
    writer.expect(
        &format!("CLIENT TRACKING ON BCAST PREFIX job:1 REDIRECT {}", relay.integer("CLIENT ID")),
        OK,
    );
    relay.ask("SUBSCRIBE __redis__:invalidate");
    writer.expect("MSET job:2 ada job:1 bob", OK);
    assert_eq!(choosy.read(), invalidation("job:2"));
    choosy.expect("PING", "+PONG\r\n");
    assert_eq!(
        relay.read(),
        format!("*3\r\n{}{}{}", bulk("message"), bulk("__redis__:invalidate"), bulks(&["job:1"]))
    );
}

#[test]
fn a_monitor_sees_a_scripts_calls_as_text_and_no_password() {
    let (yard, mut wire) = start();
    let mut monitor = Wire::to(&yard);
    monitor.expect("MONITOR", OK);
    wire.ask("AUTH default hunter2");
    wire.ask_words(&["EVAL", "redis.call('set', KEYS[1], 1)", "1", "a\r\n\"\x1b"]);
    assert!(monitor.read().ends_with("] \"AUTH\" \"(redacted)\" \"(redacted)\"\r\n"));
    assert!(monitor.read().contains("] \"EVAL\" "));
    assert!(monitor.read().ends_with("[0 lua] \"set\" \"a\\r\\n\\\"\\x1b\" \"1\"\r\n"));
}
