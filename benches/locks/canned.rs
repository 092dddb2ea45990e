//! The kernel's limit: a server that reads the lock cycle's requests and sends canned replies.

use std::io::{ErrorKind, Write};
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};

use crate::load::read_ready;
use crate::workload::{CYCLED, RELEASE, Workload, digest, encode};

/// Set to a port, it makes the benchmark's program this server.
pub const PORT_VARIABLE: &str = "LOCKYARD_BENCH_CANNED_PORT";
const LISTENER: Token = Token(usize::MAX);

/// Each request has another number of words, so its second byte tells it from the others.
struct Exchange {
    second_byte: u8,
    request_bytes: usize,
    reply: Vec<u8>,
}

struct Connection {
    stream: TcpStream,
    unanswered: Vec<u8>,
    output: Vec<u8>,
}

pub fn serve(port: u16) -> Result<()> {
    let (exchanges, mut poll) = (exchanges(), Poll::new()?);
    let mut listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port).into())?;
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let (mut connections, mut input) = (Vec::<Connection>::new(), vec![0; 64 * 1024]);
    let mut events = Events::with_capacity(1024);
    loop {
        poll.poll(&mut events, None)?;
        for event in &events {
            match connections.get_mut(event.token().0) {
                Some(connection) => connection.answer(&mut input, &exchanges)?,
                None => accept_all(&listener, &poll, &mut connections)?,
            }
        }
        // Last, as lockyard does it: a write wakes the client, which takes the core.
        for event in &events {
            if let Some(Connection { stream, output, .. }) = connections.get_mut(event.token().0) {
                stream.write_all(output)?;
                output.clear();
            }
        }
    }
}

fn exchanges() -> Vec<Exchange> {
    let exchange = |request: &[u8], reply: &[u8]| Exchange {
        second_byte: request[1],
        request_bytes: request.len(),
        reply: reply.into(),
    };
    let cycle = Workload::lock_cycle(CYCLED);
    let loaded = format!("$40\r\n{}\r\n", digest(RELEASE));
    let set_up = [
        exchange(&encode(&["PING"]), b"+PONG\r\n"),
        exchange(&encode(&["SCRIPT", "LOAD", RELEASE]), loaded.as_bytes()),
    ];
    cycle.steps.iter().map(|step| exchange(&step.request, step.reply)).chain(set_up).collect()
}

fn accept_all(listener: &TcpListener, poll: &Poll, open: &mut Vec<Connection>) -> Result<()> {
    loop {
        let mut stream = match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            accepted => accepted?.0,
        };
        stream.set_nodelay(true)?;
        poll.registry().register(&mut stream, Token(open.len()), Interest::READABLE)?;
        open.push(Connection { stream, unanswered: Vec::new(), output: Vec::new() });
    }
}

impl Connection {
    /// A batch is smaller than `input`, so one read takes all that has come.
    fn answer(&mut self, input: &mut [u8], exchanges: &[Exchange]) -> Result<()> {
        // A client that has left needs no answer.
        let Ok(bytes) = read_ready(&mut self.stream, input) else { return Ok(()) };
        self.unanswered.extend_from_slice(bytes);
        let mut used = 0;
        while let Some(&byte) = self.unanswered.get(used + 1) {
            let exchange = exchanges.iter().find(|exchange| exchange.second_byte == byte);
            let exchange = exchange.context("that request is not of the lock cycle")?;
            if used + exchange.request_bytes > self.unanswered.len() {
                break;
            }
            used += exchange.request_bytes;
            self.output.extend_from_slice(&exchange.reply);
        }
        self.unanswered.drain(..used);
        Ok(())
    }
}
