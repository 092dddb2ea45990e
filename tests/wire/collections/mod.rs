//! Hashes, lists, sets, sorted sets and streams.

mod blocking;
mod hashes;
mod large;
mod lists;
mod sets;
mod sorted_sets;
mod streams;

use lockyard::Lockyard;

use crate::rig::{Wire, frozen, start_with};

/// Checks lines of `command => reply | event:key ...`, recorded from Redis 8.8, on a new server.
/// In a reply, spaces stand for line ends and `'text'` for a bulk string.
#[track_caller]
fn play(transcript: &str) {
    let (yard, mut wire) = start_with(frozen().option("notify-keyspace-events", ["EA"]));
    let mut listener = Wire::to(&yard).resp3();
    listener.ask("PSUBSCRIBE *");
    for line in transcript.lines().map(str::trim) {
        if line == "HELLO 3" {
            wire = wire.resp3();
            continue;
        }
        let (command, expected) = line.split_once(" => ").unwrap();
        let mut seen = on_one_line(&wire.ask(command));
        let events = events_so_far(&mut listener);
        if !events.is_empty() {
            seen = format!("{seen} | {}", events.join(" "));
        }
        assert_eq!(seen, expected, "{command}");
    }
}

/// A new client that has sent `command` and is waiting behind those before it.
fn blocked(yard: &Lockyard, command: &str) -> Wire {
    let mut waiter = Wire::to(yard);
    let before: usize = waiter.info("blocked_clients").parse().unwrap();
    waiter.send(command);
    Wire::to(yard).await_blocked(before + 1);
    waiter
}

fn on_one_line(reply: &str) -> String {
    let (mut lines, mut words) = (reply.lines(), Vec::new());
    while let Some(line) = lines.next() {
        let is_bulk = line.starts_with('$') && line != "$-1";
        words.push(if is_bulk { format!("'{}'", lines.next().unwrap()) } else { line.into() });
    }
    words.join(" ")
}

/// A message published now arrives after every event so far, and so marks their end.
fn events_so_far(listener: &mut Wire) -> Vec<String> {
    listener.send("PUBLISH mark mark");
    let (mut events, mut ends_left) = (Vec::new(), 2);
    while ends_left > 0 {
        let frame = listener.read();
        let lines: Vec<_> = frame.lines().collect();
        match lines.get(6).and_then(|channel| channel.strip_prefix("__keyevent@0__:")) {
            Some(event) => events.push(format!("{event}:{}", lines[8])),
            // The mark, or the reply to its PUBLISH.
            None => ends_left -= 1,
        }
    }
    events
}
