//! A connection's task: it moves bytes between a socket and its [`Client`].

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use rustix::fd::{AsFd, BorrowedFd};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::io::poll_read_buf;

use super::outbox::BatchWriter;
use super::socket;
use crate::client::{Client, Step};
use crate::node::Node;
use crate::node::control::Pending;
use crate::os;

/// How long a closing connection waits for its peer to read more, or to stop sending.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// What a connection reads and writes. By default it writes every reply itself.
pub trait Stream: AsyncRead + AsyncWrite + Unpin {
    /// Only to ask the kernel about.
    fn descriptor(&self) -> BorrowedFd<'_>;

    /// See [`BatchWriter::post`].
    fn post(&mut self, _reply: &[u8]) -> bool {
        false
    }

    /// See [`BatchWriter::collect`].
    fn collect(&mut self) -> Option<usize> {
        None
    }

    /// Starts loading what it keeps on the heap.
    fn prefetch(&self) {}
}

impl<S: AsyncRead + AsyncWrite + AsFd + Unpin> Stream for BatchWriter<S> {
    fn descriptor(&self) -> BorrowedFd<'_> {
        self.as_fd()
    }

    fn post(&mut self, reply: &[u8]) -> bool {
        BatchWriter::post(self, reply)
    }

    fn collect(&mut self) -> Option<usize> {
        BatchWriter::collect(self)
    }

    fn prefetch(&self) {
        BatchWriter::prefetch(self);
    }
}

struct Connection<S> {
    stream: S,
    client: Client,
    pending: Option<Pending>,
}

pub async fn serve(stream: impl Stream, client: Client) {
    let mut connection = Connection { stream, client, pending: None };
    let node = connection.client.node().clone();
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    connection.client.handle().set_waker(waker);
    let result = connection.run(&node).await;
    // A control request such as a node's kill must not be left half done because its sender has gone.
    if let Some(pending) = connection.pending.take() {
        tokio::spawn(pending);
    }
    loop {
        let generation = node.stalled.generation();
        if connection.client.leave() {
            break;
        }
        node.stalled.changed_since(generation).await;
    }
    if result.is_ok() {
        _ = connection.close().await;
    }
}

impl<S: Stream> Connection<S> {
    async fn run(&mut self, node: &Node) -> io::Result<()> {
        loop {
            self.collect();
            let was_clear = self.client.output().is_empty();
            let step =
                self.client.run(Instant::now(), &|| socket::has_hung_up(&self.stream.descriptor()));
            if matches!(step, Step::Wait { .. }) && was_clear && self.post() {
                tokio::task::yield_now().await;
                self.collect();
            }
            let has_waited = match step {
                Step::Close => return Ok(()),
                Step::Await(pending) => {
                    self.pending = Some(pending);
                    self.wait(node, None, None).await?
                }
                Step::Wait { until, stall_generation } => {
                    self.wait(node, until, stall_generation).await?
                }
                Step::Yield => {
                    poll_fn(|context| Poll::Ready(self.send(context))).await.map(|_| false)?
                }
            };
            // A client that always has more goes to the back of the queue.
            if !has_waited {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Hands the output to the outbox if that will have it. Says whether to let others run first.
    fn post(&mut self) -> bool {
        self.pending.is_none()
            && !self.client.is_waiting_to_be_read()
            && self.stream.post(self.client.output())
    }

    fn collect(&mut self) {
        if let Some(sent) = self.stream.collect() {
            self.client.mark_sent(sent);
        }
    }

    /// Sends and receives until the client has something new to act on. Says whether that took a wait.
    async fn wait(
        &mut self,
        node: &Node,
        until: Option<Instant>,
        stall_generation: Option<u64>,
    ) -> io::Result<bool> {
        let has_alarm = until.is_some() || stall_generation.is_some();
        // Boxed, since few waits need it and it would otherwise be part of every connection.
        let mut alarm = has_alarm.then(|| Box::pin(alarm(node, until, stall_generation)));
        let mut polls = 0;
        poll_fn(|context| {
            polls += 1;
            if polls > 1 {
                self.prefetch();
            }
            if alarm.as_mut().is_none_or(|alarm| alarm.as_mut().poll(context).is_pending()) {
                ready!(self.poll_progress(context))?;
            }
            Poll::Ready(Ok(polls > 1))
        })
        .await
    }

    /// Among thousands, a connection has left the cache by its next turn. This has it loaded all at
    /// once, and while the socket is read.
    fn prefetch(&self) {
        os::prefetch(self);
        self.client.prefetch();
        self.stream.prefetch();
    }

    fn poll_progress(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.send(context)? {
            return Poll::Ready(Ok(()));
        }
        if let Some(Poll::Ready(verdict)) =
            self.pending.as_mut().map(|pending| pending.as_mut().poll(context))
        {
            self.pending = None;
            self.client.resume(verdict);
            return Poll::Ready(Ok(()));
        }
        if self.client.handle().take_woken() {
            return Poll::Ready(Ok(()));
        }
        if self.client.input_has_ended() {
            return Poll::Pending;
        }
        // Reading goes on while a write is pending: clients send a whole pipeline before they read.
        let Poll::Ready(read) =
            poll_read_buf(Pin::new(&mut self.stream), context, self.client.input())
        else {
            self.client.await_input();
            return Poll::Pending;
        };
        match read {
            Ok(0) => self.client.end_input(),
            // Few clients end TLS before they close, and no request can be cut short unnoticed.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.client.end_input(),
            read => _ = read?,
        }
        Poll::Ready(Ok(()))
    }

    /// Writes what the socket takes. Says whether the client was waiting for that.
    fn send(&mut self, context: &mut Context<'_>) -> io::Result<bool> {
        let mut was_awaited = false;
        while !self.client.output().is_empty()
            && let Poll::Ready(sent) =
                Pin::new(&mut self.stream).poll_write(context, self.client.output())?
        {
            was_awaited |= self.client.mark_sent(sent);
        }
        // TLS may have taken more than the socket did.
        _ = Pin::new(&mut self.stream).poll_flush(context)?;
        Ok(was_awaited)
    }

    async fn close(self) -> io::Result<()> {
        let Self { mut stream, mut client, .. } = self;
        while !client.output().is_empty() {
            let sent = timeout(CLOSE_TIMEOUT, stream.write(client.output())).await??;
            client.mark_sent(sent);
        }
        drop(client);
        hang_up(stream).await
    }
}

pub async fn refuse(mut stream: impl AsyncRead + AsyncWrite + Unpin, refusal: &str) {
    if stream.write_all(refusal.as_bytes()).await.is_ok() {
        _ = hang_up(stream).await;
    }
}

/// Closing on unread input resets the connection, which can destroy the last reply on its way.
/// So the peer is given a moment to read it and close first.
async fn hang_up(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    timeout(CLOSE_TIMEOUT, stream.shutdown()).await??;
    timeout(CLOSE_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}

async fn alarm(node: &Node, until: Option<Instant>, stall_generation: Option<u64>) {
    let time = pin!(tokio::time::sleep_until(until.unwrap_or_else(Instant::now).into()));
    tokio::select! {
        () = time, if until.is_some() => {}
        () = node.stalled.changed_since(stall_generation.unwrap_or_default()), if stall_generation.is_some() => {}
    }
}
