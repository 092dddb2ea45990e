//! An audited yard in memory, used for one program after another.

use std::collections::HashMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::audit::report::Report;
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
pub struct Servers(HashMap<(usize, &'static [&'static str]), Server>);

impl Servers {
    /// With no keys, and nothing remembered. Each guard is as for `--audit-guard`.
    pub fn empty(&mut self, nodes: usize, guards: &'static [&'static str]) -> &mut Server {
        let server = self.0.entry((nodes, guards)).or_insert_with(|| Server::new(nodes, guards));
        server.send(0, 0, &["YARD.RESET"]);
        server.send(0, 0, &["YARD.AUDIT", "RESET"]);
        server
    }
}

pub struct Server {
    rig: Rig,
    /// By node and number.
    clients: HashMap<(usize, usize), TestClient>,
}

impl Server {
    fn new(nodes: usize, guards: &[&str]) -> Self {
        let rig = Rig::new(|config| {
            (config.nodes, config.audit.enabled) = (nodes, true);
            config.audit.guards = guards.iter().map(|guard| guard.as_bytes().into()).collect();
        });
        Self { rig, clients: HashMap::new() }
    }

    /// The reply, or the first of several; `None` for nil and for 0.
    pub fn send(&mut self, node: usize, connection: usize, words: &[&str]) -> Option<String> {
        let client =
            self.clients.entry((node, connection)).or_insert_with(|| self.rig.connect(node));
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
    }

    pub fn report(&self) -> Report {
        self.rig.yard.shared.auditor.as_ref().unwrap().final_report(None)
    }
}
