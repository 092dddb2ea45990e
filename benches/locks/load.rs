//! The load generator: one thread, many connections, and every byte of every reply checked.

use std::io::{ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::workload::{Workload, digest, encode};

/// A server that is silent for this long has failed.
pub const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Shape {
    pub connections: usize,
    /// Commands that a connection sends before it waits for their replies.
    pub pipeline: usize,
}

impl Shape {
    pub const USUAL_CONNECTIONS: usize = 50;
    pub const SINGLE: Shape = Shape { connections: 1, pipeline: 1 };
    /// For taking many locks quickly.
    pub const BULK: Shape = Shape { connections: 4, pipeline: 256 };

    pub const fn usual(pipeline: usize) -> Self {
        Shape { connections: Shape::USUAL_CONNECTIONS, pipeline }
    }
}

/// What the client saw of one run.
pub struct Run {
    pub commands: usize,
    pub elapsed: Duration,
    /// Of each batch, from its first byte sent to its last reply read.
    pub latencies_us: Vec<f64>,
}

impl Run {
    pub fn commands_per_second(&self) -> f64 {
        self.commands as f64 / self.elapsed.as_secs_f64()
    }
}

pub struct Generator {
    poll: Poll,
    connections: Vec<Connection>,
    pipeline: usize,
    next_number: usize,
    loaded_scripts: &'static [&'static str],
    input: Vec<u8>,
}

impl Generator {
    pub fn connect(address: SocketAddr, credentials: &[String], shape: Shape) -> Result<Self> {
        let mut generator = Generator {
            poll: Poll::new()?,
            connections: Vec::new(),
            pipeline: shape.pipeline,
            next_number: 0,
            loaded_scripts: &[],
            input: vec![0; 16 * 1024],
        };
        let auth: Vec<_> = ["AUTH"].into_iter().chain(credentials.iter().map(|s| &**s)).collect();
        for index in 0..shape.connections {
            let mut stream = open(address)?;
            let interest = Interest::READABLE | Interest::WRITABLE;
            generator.poll.registry().register(&mut stream, Token(index), interest)?;
            generator.connections.push(Connection::new(stream));
            // Waiting for a reply keeps thousands of connections from overflowing the backlog.
            match credentials {
                [] => generator.ask(index, &["PING"], "+PONG\r\n")?,
                _ => generator.ask(index, &auth, "+OK\r\n")?,
            }
        }
        Ok(generator)
    }

    /// Runs cycles on keys that this generator has not used before.
    pub fn run(&mut self, workload: &Workload, cycles: usize) -> Result<Run> {
        let first = self.next_number;
        self.next_number += cycles;
        self.run_numbers(workload, first..first + cycles)
    }

    pub fn run_numbers(&mut self, workload: &Workload, numbers: Range<usize>) -> Result<Run> {
        let loaded = std::mem::replace(&mut self.loaded_scripts, workload.scripts);
        for script in workload.scripts.iter().filter(|script| !loaded.contains(script)) {
            self.ask(0, &["SCRIPT", "LOAD", script], &format!("$40\r\n{}\r\n", digest(script)))?;
        }
        let (steps, pipeline) = (workload.steps.len(), self.pipeline);
        let share = numbers.len().div_ceil(self.connections.len());
        let mut latencies_us = Vec::with_capacity(numbers.len() * steps / pipeline);
        let started = Instant::now();
        let mut busy = 0;
        for (index, connection) in self.connections.iter_mut().enumerate() {
            let first = numbers.start + index * share;
            connection.commands = first * steps..numbers.end.min(first + share) * steps;
            busy += usize::from(connection.send_batch(workload, pipeline)?);
        }
        self.drive(busy, |connection| {
            latencies_us.push(connection.sent_at.elapsed().as_secs_f64() * 1e6);
            connection.send_batch(workload, pipeline)
        })?;
        Ok(Run { commands: numbers.len() * steps, elapsed: started.elapsed(), latencies_us })
    }

    fn ask(&mut self, index: usize, words: &[&str], reply: &str) -> Result<()> {
        let connection = &mut self.connections[index];
        (connection.output, connection.expected) = (encode(words), reply.into());
        connection.flush()?;
        self.drive(1, |_| Ok(false)).with_context(|| words[0].to_owned())
    }

    /// `answered` hears of each connection that has all its replies, and says if it sent more.
    fn drive(
        &mut self,
        mut busy: usize,
        mut answered: impl FnMut(&mut Connection) -> Result<bool>,
    ) -> Result<()> {
        let mut events = Events::with_capacity(256);
        while busy > 0 {
            wait(&mut self.poll, &mut events)?;
            for event in &events {
                let connection = &mut self.connections[event.token().0];
                connection.flush()?;
                if event.is_readable()
                    && connection.receive(&mut self.input)?
                    && !answered(connection)?
                {
                    busy -= 1;
                }
            }
        }
        Ok(())
    }
}

pub fn open(address: SocketAddr) -> Result<TcpStream> {
    let stream = std::net::TcpStream::connect_timeout(&address, TIMEOUT)
        .with_context(|| format!("cannot connect to {address}"))?;
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    Ok(TcpStream::from_std(stream))
}

pub fn wait(poll: &mut Poll, events: &mut Events) -> Result<()> {
    match poll.poll(events, Some(TIMEOUT)) {
        // A profiler or debugger has attached.
        Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
        other => other?,
    }
    ensure!(!events.is_empty(), "no reply in {TIMEOUT:?}");
    Ok(())
}

/// What has arrived, which may be nothing.
pub fn read_ready<'a>(stream: &mut TcpStream, input: &'a mut [u8]) -> Result<&'a [u8]> {
    match stream.read(input) {
        Ok(0) => bail!("the server closed the connection"),
        Ok(length) => Ok(&input[..length]),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(&[]),
        Err(error) => Err(error.into()),
    }
}

struct Connection {
    stream: TcpStream,
    /// Still to send. Command `n` is step `n % steps` of cycle `n / steps`.
    commands: Range<usize>,
    output: Vec<u8>,
    expected: Vec<u8>,
    sent_at: Instant,
}

impl Connection {
    fn new(stream: TcpStream) -> Self {
        let (output, expected) = Default::default();
        Connection { stream, commands: 0..0, output, expected, sent_at: Instant::now() }
    }

    /// Whether there was anything left to send.
    fn send_batch(&mut self, workload: &Workload, pipeline: usize) -> Result<bool> {
        for command in self.commands.by_ref().take(pipeline) {
            let step = &workload.steps[command % workload.steps.len()];
            step.write(command / workload.steps.len(), &mut self.output);
            self.expected.extend_from_slice(step.reply);
        }
        self.sent_at = Instant::now();
        self.flush()?;
        Ok(!self.expected.is_empty())
    }

    fn flush(&mut self) -> Result<()> {
        while !self.output.is_empty() {
            match self.stream.write(&self.output) {
                Ok(length) => drop(self.output.drain(..length)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Whether the last expected reply has just come.
    fn receive(&mut self, input: &mut [u8]) -> Result<bool> {
        loop {
            let bytes = read_ready(&mut self.stream, input)?;
            if bytes.is_empty() {
                return Ok(false);
            }
            ensure!(self.expected.starts_with(bytes), difference(&self.expected, bytes));
            self.expected.drain(..bytes.len());
            if self.expected.is_empty() {
                return Ok(true);
            }
        }
    }
}

fn difference(expected: &[u8], received: &[u8]) -> String {
    let same = expected.iter().zip(received).take_while(|(a, b)| a == b).count();
    let line_start = memchr::memrchr(b'\n', &received[..same]).map_or(0, |end| end + 1);
    let line = |bytes: &[u8]| {
        let line = bytes[line_start..].iter().take_while(|&&byte| byte != b'\r').take(200);
        line.copied().collect::<Vec<_>>().escape_ascii().to_string()
    };
    format!("expected the reply `{}`, but got `{}`", line(expected), line(received))
}
