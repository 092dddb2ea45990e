//! An audited yard in memory, used for one program after another.

use std::collections::HashMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::companion::{Companion, Doing};
use crate::audit::report::Report;
use crate::config::Config;
use crate::node::clients::Origin;
use crate::resp::Token;
use crate::testing::{Rig, TestClient};
use crate::yard::NodeAction;

/// Connections below this number are the pool's.
pub const POOL_SIZE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connections {
    OneEach,
    Pool,
    Multiplexed,
}

/// One of each kind that programs have asked for, since a new one costs more than a program.
#[derive(Default)]
pub struct Servers {
    all: HashMap<Kind, Server>,
    latest: Kind,
    /// Each keeps what `MONITOR` shows of its first node.
    are_monitored: bool,
}

/// How many nodes, and the guards.
type Kind = (usize, &'static [&'static str]);

impl Servers {
    pub fn monitored() -> Self {
        Self { are_monitored: true, ..Self::default() }
    }

    /// With no keys, and nothing remembered. Each guard is as for `--audit-guard`.
    pub fn empty(&mut self, nodes: usize, guards: &'static [&'static str]) -> &mut Server {
        self.latest = (nodes, guards);
        let server = self.all.entry(self.latest).or_insert_with(|| Server::new(nodes, guards));
        server.companion = None;
        server.send(0, 0, &["YARD.RESET"]);
        server.send(0, 0, &["YARD.AUDIT", "RESET"]);
        server.monitor = self.are_monitored.then(|| server.rig.connect(0));
        server.monitor.iter_mut().for_each(|monitor| _ = monitor.ask("MONITOR"));
        server
    }

    /// The one on which the latest program ran.
    pub fn latest(&mut self) -> &mut Server {
        self.all.get_mut(&self.latest).unwrap()
    }
}

pub struct Server {
    rig: Rig,
    pub companion: Option<Companion>,
    /// By node and number.
    clients: HashMap<(usize, usize), TestClient>,
    monitor: Option<TestClient>,
}

impl Server {
    fn new(nodes: usize, guards: &[&str]) -> Self {
        let rig = Rig::new(|config| {
            (config.nodes, config.audit.enabled) = (nodes, true);
            config.audit.guards = guards.iter().map(|guard| guard.as_bytes().into()).collect();
        });
        Self { rig, companion: None, clients: HashMap::new(), monitor: None }
    }

    /// The reply, or the first of several; `None` for nil and for 0.
    pub fn send(&mut self, node: usize, connection: usize, words: &[&str]) -> Option<String> {
        let client = self.clients.entry((node, connection)).or_insert_with(|| {
            let address = format!("127.0.0.1:{}", 50_000 + connection);
            self.rig.connect_from(node, Origin { address, ..Rig::loopback() }).unwrap()
        });
        if let Some(companion) = self.companion.as_mut().filter(|_| !words[0].starts_with("YARD."))
        {
            assert_eq!(client.ask_words(&companion.words_before(words)), "");
        }
        let reply = client.ask_words(words);
        let mut bytes = reply.as_bytes();
        loop {
            return match Token::take(&mut bytes) {
                Some(Token::Array(_)) => continue,
                Some(Token::Nil | Token::Integer(0)) => None,
                Some(Token::Integer(number)) => Some(number.to_string()),
                Some(Token::Status(text) | Token::Bulk(text)) => {
                    Some(String::from_utf8_lossy(text).into())
                }
                _ => panic!("{words:?} was answered {reply:?}"),
            };
        }
    }

    pub fn begin_task(&mut self, worker: usize) {
        self.companion.iter_mut().for_each(|companion| companion.begin_task(worker));
    }

    /// Whose the next commands are, and what they are for.
    pub fn now(&mut self, worker: usize, doing: Doing) {
        if let Some(companion) = &mut self.companion {
            (companion.worker, companion.doing) = (worker, doing);
        }
    }

    pub fn advance(&mut self, ms: i64) {
        self.send(0, 0, &["YARD.CLOCK", "ADVANCE", &ms.to_string()]);
    }

    pub fn restart(&mut self, node: usize) {
        for action in [NodeAction::Kill, NodeAction::Start] {
            let done = pin!(self.rig.yard.act_on_node(action, node, ""));
            assert!(matches!(
                done.poll(&mut Context::from_waker(Waker::noop())),
                Poll::Ready(Ok(()))
            ));
        }
        self.clients.retain(|(on, _), _| *on != node);
        self.monitor = None;
    }

    pub fn config(&self) -> &Config {
        &self.rig.yard.config
    }

    /// What `MONITOR` has shown since the program began, up to the present time. `None` after a restart.
    pub fn capture(&mut self) -> Option<String> {
        self.send(0, 0, &["PING"]);
        self.monitor.as_mut().map(TestClient::receive)
    }

    pub fn report(&self) -> Report {
        self.rig.yard.shared.auditor.as_ref().unwrap().final_report(None)
    }
}
