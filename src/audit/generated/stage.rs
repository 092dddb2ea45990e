//! An audited yard in memory, used for one program after another.

use std::collections::HashMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::audit::Auditor;
use crate::resp::Token;
use crate::testing::{Rig, TestClient};
use crate::yard::NodeAction;

/// Connections below this number are the pool's.
pub const POOL_SIZE: usize = 3;

pub struct Stage {
    rig: Rig,
    /// By node and number.
    lines: HashMap<(usize, usize), TestClient>,
}

impl Stage {
    pub fn new(nodes: usize) -> Self {
        let rig = Rig::new(|config| (config.nodes, config.audit.enabled) = (nodes, true));
        Self { rig, lines: HashMap::new() }
    }

    /// The reply, or the first of several; `None` for nil and for 0.
    pub fn send(&mut self, node: usize, connection: usize, words: &[&str]) -> Option<String> {
        let line = self.lines.entry((node, connection)).or_insert_with(|| self.rig.connect(node));
        let reply = line.ask_words(words);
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

    pub fn reset(&mut self) {
        self.send(0, 0, &["YARD.RESET"]);
        self.send(0, 0, &["YARD.AUDIT", "RESET"]);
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
        self.lines.retain(|(on, _), _| *on != node);
    }

    pub fn auditor(&self) -> &Auditor {
        self.rig.yard.shared.auditor.as_ref().unwrap()
    }
}
