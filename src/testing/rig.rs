//! A yard with no sockets, threads or tasks. Its clock is frozen, and a test runs each client.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use crate::client::{self, Client, Step};
use crate::config::Config;
use crate::node::clients::Origin;
use crate::node::control::{Control, Pending};
use crate::node::topology::ListenerRole;
use crate::resp::{Protocol, Reply};
use crate::yard::{Addresses, Shared, Yard};

pub struct Rig {
    pub yard: Arc<Yard>,
}

impl Rig {
    pub fn new(configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config { clock_frozen: true, ..Config::default() };
        configure(&mut config);
        let shared = Shared::new(config.clone()).unwrap();
        Self { yard: Yard::new(shared, Arc::new(config), None, Addresses::default()) }
    }

    pub fn loopback() -> Origin {
        let (address, local_address) = ("127.0.0.1:50000".into(), "127.0.0.1:6379".into());
        Origin {
            address,
            local_address,
            local_socket: None,
            is_loopback: true,
            is_tls: false,
            descriptor: 0,
        }
    }

    pub fn connect(&self, node: usize) -> TestClient {
        self.connect_from(node, Self::loopback()).unwrap()
    }

    pub fn connect_from(&self, node: usize, origin: Origin) -> Result<TestClient, &'static str> {
        let control: Arc<dyn Control> = self.yard.clone();
        let client =
            client::accept(&self.yard.nodes[node], &control, origin, ListenerRole::Master)?;
        Ok(TestClient { client, pending: None, is_closed: false })
    }
}

/// One connection. Dropping it hangs up.
pub struct TestClient {
    pub client: Client,
    pending: Option<Pending>,
    pub is_closed: bool,
}

impl TestClient {
    /// Sends an inline command, and gives what [`Self::receive`] then does.
    pub fn ask(&mut self, line: &str) -> String {
        self.client.input().extend([line.as_bytes(), b"\r\n"].concat());
        self.receive()
    }

    pub fn ask_words(&mut self, words: &[impl AsRef<[u8]>]) -> String {
        self.client.input().extend(Reply::encode(Protocol::Resp2, |request| request.bulks(words)));
        self.receive()
    }

    /// Runs the client as far as it can go, and takes its output: empty while it is blocked or held.
    pub fn receive(&mut self) -> String {
        while !self.is_closed {
            if let Some(pending) = &mut self.pending {
                let Poll::Ready(resolution) =
                    pending.as_mut().poll(&mut Context::from_waker(Waker::noop()))
                else {
                    break;
                };
                self.pending = None;
                self.client.resume(resolution);
            }
            match self.client.run(Instant::now(), &|| false) {
                Step::Wait { .. } => break,
                Step::Yield => {}
                Step::Await(pending) => self.pending = Some(pending),
                Step::Close => self.is_closed = self.client.leave(),
            }
        }
        let output = String::from_utf8_lossy(self.client.output()).into_owned();
        self.client.mark_sent(self.client.output().len());
        output
    }
}

impl Drop for TestClient {
    fn drop(&mut self) {
        if !self.is_closed {
            self.client.leave();
        }
    }
}
