//! What it costs to pass the native lock to the next waiter, with a short queue and a long one.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::figures::{Figures, Table};
use crate::load::{open, read_ready, wait};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::LOCKYARD;
use crate::rounds::{ROUNDS, alternate};
use crate::server::Server;
use crate::stats::{Samples, beside_first, count};
use crate::workload::encode;

const LOCK: &str = "lock:queue";
const HOUR_MS: &str = "3600000";
const ACQUIRE: [&str; 5] = ["LOCK.ACQUIRE", LOCK, HOUR_MS, "WAIT", HOUR_MS];

pub fn by_queue_length(options: &Options) -> Result<Figures> {
    let (lengths, handovers) = options.size(([10, 5_000], 10_000), ([10, 100], 200));
    let mut queues = lengths.into_iter().map(Queue::form).collect::<Result<Vec<_>>>()?;
    let _pin = Placement::Together.pin_client()?;
    let costs = alternate(1 + options.rounds(ROUNDS), &mut queues, |queue| {
        let before = queue.server.cpu_time()?;
        (0..handovers).try_for_each(|_| queue.hand_over())?;
        Ok((queue.server.cpu_time()? - before).as_nanos() as f64 / f64::from(handovers))
    })?;
    let costs: Vec<_> = costs.iter().map(|rounds| Samples(rounds[1..].to_vec())).collect();
    let mut table = Table::new(["waiters", "CPU ns/hand-over", "over the shortest"]);
    for (index, length) in lengths.into_iter().enumerate() {
        table.row(count(length), beside_first(&costs, index));
    }
    Ok(table.into())
}

/// A holder and its waiters. Each holder releases and goes to the back.
struct Queue {
    server: Server,
    poll: Poll,
    events: Events,
    members: Vec<Member>,
    holder: usize,
    fence: u64,
}

struct Member {
    stream: TcpStream,
    input: Vec<u8>,
    awaits_release: bool,
}

impl Queue {
    fn form(waiters: usize) -> Result<Self> {
        let server = Server::start(LOCKYARD, Placement::Together)?;
        let (poll, mut control) = (Poll::new()?, server.connect()?);
        let mut members = Vec::new();
        for index in 0..=waiters {
            let mut stream = open(server.address)?;
            poll.registry().register(&mut stream, Token(index), Interest::READABLE)?;
            stream.write_all(&encode(&ACQUIRE))?;
            members.push(Member { stream, input: Vec::new(), awaits_release: false });
            // A round trip lets the server accept, so that its backlog does not overflow.
            redis::cmd("PING").exec(&mut control)?;
        }
        let events = Events::with_capacity(16);
        let mut queue = Queue { server, poll, events, members, holder: 0, fence: 0 };
        queue.await_grant()?;
        Ok(queue)
    }

    fn hand_over(&mut self) -> Result<()> {
        let release = encode(&["LOCK.RELEASE", LOCK, &self.fence.to_string()]);
        let holder = &mut self.members[self.holder];
        holder.stream.write_all(&[release, encode(&ACQUIRE)].concat())?;
        holder.awaits_release = true;
        self.await_grant()
    }

    fn await_grant(&mut self) -> Result<()> {
        let mut granted = None;
        while granted.is_none() {
            wait(&mut self.poll, &mut self.events)?;
            for Token(index) in self.events.iter().map(|event| event.token()) {
                if let Some(fence) = self.members[index].receive()? {
                    ensure!(granted.replace(fence).is_none(), "two waiters were granted the lock");
                    ensure!(fence > self.fence, "the fence {fence} came after {}", self.fence);
                    (self.holder, self.fence) = (index, fence);
                }
            }
        }
        Ok(())
    }
}

impl Member {
    /// The fencing number, if it has come.
    fn receive(&mut self) -> Result<Option<u64>> {
        self.input.extend_from_slice(read_ready(&mut self.stream, &mut [0; 256])?);
        while let Some(end) = memchr::memchr(b'\n', &self.input) {
            let line: Vec<u8> = self.input.drain(..=end).collect();
            let unexpected = || format!("unexpected reply `{}`", line.escape_ascii());
            if !std::mem::take(&mut self.awaits_release) {
                let number = str::from_utf8(&line)?.trim_end().strip_prefix(':');
                return number.and_then(|n| n.parse().ok()).map(Some).with_context(unexpected);
            }
            ensure!(line == b":1\r\n", unexpected());
        }
        Ok(None)
    }
}
