//! Threads as futures, connections with no sockets, and time that passes only when all of them wait.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Instant;

use super::program::{Connections, Program};
use crate::resp::Token;
use crate::testing::{Rig, TestClient};

/// `None` for nil and for 0. An array is given as its items, with spaces between.
pub type Answer = Result<Option<String>, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Error,
    UnknownScript,
    Disconnected,
}

struct Connection {
    client: TestClient,
    unread: Vec<u8>,
    /// Where each reply that is due goes, in order.
    awaited: VecDeque<Rc<RefCell<Option<Answer>>>>,
}

type Shared = Rc<RefCell<Connection>>;

pub struct World<'a> {
    pub program: &'a Program,
    pub rig: Rig,
    pub now_ms: Arc<AtomicU64>,
    /// The earliest time that a sleeper waits for.
    pub next_alarm_ms: Cell<u64>,
    /// Something has been sent or answered since this was last cleared.
    pub has_moved: Cell<bool>,
    /// By node, and by thread where each has its own. The last is the next to be used.
    idle: RefCell<HashMap<(usize, usize), Vec<Shared>>>,
    /// The program's other store.
    pub done_elsewhere: Cell<i64>,
    pub calls: Cell<usize>,
}

impl<'a> World<'a> {
    pub fn new(program: &'a Program, rig: Rig, now_ms: Arc<AtomicU64>) -> Self {
        let (next_alarm_ms, has_moved, idle, done_elsewhere, calls) = Default::default();
        Self { program, rig, now_ms, next_alarm_ms, has_moved, idle, done_elsewhere, calls }
    }

    pub fn now_ms(&self) -> u64 {
        self.now_ms.load(Ordering::Relaxed)
    }

    pub async fn sleep(&self, ms: u64) {
        let until_ms = self.now_ms() + ms;
        poll_fn(|_| {
            self.next_alarm_ms.set(self.next_alarm_ms.get().min(until_ms));
            if self.now_ms() < until_ms { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
        self.has_moved.set(true);
    }

    fn borrow_connection(&self, place: (usize, usize)) -> Shared {
        let mut idle = self.idle.borrow_mut();
        let idle = idle.entry(place).or_default();
        idle.retain(|connection| !connection.borrow().client.is_closed);
        let connection = idle.pop().unwrap_or_else(|| {
            let (client, unread, awaited) =
                (self.rig.connect(place.0), Vec::new(), VecDeque::new());
            Rc::new(RefCell::new(Connection { client, unread, awaited }))
        });
        if self.program.connections == Connections::Multiplexed {
            idle.push(connection.clone());
        }
        connection
    }
}

/// One thread, in one function of the program's.
#[derive(Clone, Copy)]
pub struct Thread<'a> {
    pub world: &'a World<'a>,
    pub number: usize,
    /// As `YARD.FROM` has it.
    pub origin: &'static str,
    pub call: usize,
}

impl Thread<'_> {
    pub async fn send(self, words: &[&str]) -> Answer {
        self.send_all(0, &[words]).await
    }

    /// In one pipeline. Gives the last reply.
    pub async fn send_all(self, node: usize, requests: &[&[&str]]) -> Answer {
        let (world, connections) = (self.world, self.world.program.connections);
        let place = (node, if connections == Connections::OneEach { self.number } else { 0 });
        let connection = world.borrow_connection(place);
        let mut answer = Rc::default();
        for words in requests {
            answer = Rc::default();
            let mut connection = connection.borrow_mut();
            connection.awaited.push_back(Rc::clone(&answer));
            if world.program.tells_lines && !words[0].starts_with("YARD.") {
                let thread = if self.origin == "library" {
                    String::new()
                } else {
                    format!("7:{}", self.number)
                };
                let (call, line) = (self.call.to_string(), words[0].len().to_string());
                connection.write(&[
                    "YARD.FROM",
                    &thread,
                    "thread",
                    self.origin,
                    &call,
                    "shop.py",
                    &line,
                    "sell",
                    "sell",
                ]);
            }
            connection.write(words);
        }
        let answer = poll_fn(|_| {
            connection.borrow_mut().deliver();
            answer.take().map_or(Poll::Pending, Poll::Ready)
        });
        let answer = answer.await;
        world.has_moved.set(true);
        if connections != Connections::Multiplexed {
            world.idle.borrow_mut().entry(place).or_default().push(connection);
        }
        answer
    }
}

impl Connection {
    fn write(&mut self, words: &[&str]) {
        self.unread.extend(self.client.ask_words(words).bytes());
        // A socket is read while a reply is held back, too.
        if self.awaited.len() > 1 && !self.client.is_closed {
            self.client.client.run(Instant::now(), &|| false);
        }
    }

    fn deliver(&mut self) {
        self.unread.extend(self.client.receive().bytes());
        let mut bytes = &self.unread[..];
        while !bytes.is_empty() {
            let answer = read_reply(&mut bytes);
            self.awaited.pop_front().expect("it was asked for").replace(Some(answer));
        }
        self.unread.clear();
        if self.client.is_closed {
            self.awaited
                .drain(..)
                .for_each(|answer| _ = answer.replace(Some(Err(Failure::Disconnected))));
        }
    }
}

fn read_reply(bytes: &mut &[u8]) -> Answer {
    match Token::take(bytes).expect("replies come whole") {
        Token::Nil | Token::Integer(0) => Ok(None),
        Token::Integer(number) => Ok(Some(number.to_string())),
        Token::Status(text) | Token::Bulk(text) => Ok(Some(String::from_utf8_lossy(text).into())),
        Token::Error(text) if text.starts_with(b"NOSCRIPT") => Err(Failure::UnknownScript),
        Token::Error(_) => Err(Failure::Error),
        Token::Array(count) => {
            let items: Vec<_> =
                (0..count).filter_map(|_| read_reply(bytes).ok().flatten()).collect();
            Ok(Some(items.join(" ")))
        }
        other => panic!("no program asks for {other:?}"),
    }
}
