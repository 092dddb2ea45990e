//! Sends the replies of many connections together.
//!
//! A write wakes its reader, which often takes over the core and empties its caches. So while
//! several connections are ready, each posts its reply to its thread's outbox. The first of them
//! waits for the others to have their turn, and then sends the whole batch.

#[cfg_attr(not(target_os = "linux"), path = "no_ring.rs")]
mod ring;
#[cfg(all(test, unix))]
mod tests;

use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};

use parking_lot::Mutex;
use rustix::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::node::clients::ClientHandle;
use crate::os;
use ring::Ring;

/// A longer reply costs more to copy than its batch saves.
const REPLY_BYTES_MAX: usize = 4096;
const BATCH_REPLIES_MAX: usize = 64;
/// At the start and after a batch of one, so many replies go out at once: a lone client should not
/// wait for others.
const DIRECT_REPLIES: u32 = 31;
const UNSENT: usize = usize::MAX;

thread_local! {
    static OUTBOX: Arc<Mutex<Outbox>> = Arc::default();
}

#[derive(Default)]
struct Outbox {
    replies: Vec<PostedReply>,
    bytes: Vec<u8>,
    direct_replies: u32,
    /// Without one, a batch is one write after another.
    ring: Option<Ring>,
    has_tried_ring: bool,
}

struct PostedReply {
    socket: RawFd,
    bytes: Range<usize>,
    status: Arc<SendStatus>,
}

struct SendStatus {
    /// How much of the reply the socket took, or `UNSENT`.
    sent: AtomicUsize,
    peer: Arc<ClientHandle>,
}

impl PostedReply {
    #[allow(unsafe_code)]
    fn socket(&self) -> BorrowedFd<'_> {
        // SAFETY: the `BatchWriter` that posted this owns the socket, and is not dropped before
        // `finish` has consumed this or the outbox has let go of it.
        unsafe { BorrowedFd::borrow_raw(self.socket) }
    }

    /// What is left, be it for a full socket or a broken one, is the connection's own to deal with.
    fn finish(self, sent: usize) {
        self.status.sent.store(sent, Ordering::Release);
        if sent < self.bytes.len() {
            self.status.peer.wake();
        }
    }
}

impl Outbox {
    fn takes_reply(&mut self) -> bool {
        if self.replies.len() == BATCH_REPLIES_MAX {
            self.send();
        }
        let is_direct = self.direct_replies < DIRECT_REPLIES;
        self.direct_replies += u32::from(is_direct);
        !is_direct
    }

    fn send(&mut self) {
        if self.replies.len() == 1 {
            self.direct_replies = 0;
        }
        if !std::mem::replace(&mut self.has_tried_ring, true) {
            self.ring = Ring::open(BATCH_REPLIES_MAX).ok();
        }
        // Drained first, so that not even a panic leaves a descriptor behind.
        let replies = self.replies.drain(..);
        let text = |reply: &PostedReply| &self.bytes[reply.bytes.clone()];
        let mut sent = [None; BATCH_REPLIES_MAX];
        let sends = replies.as_slice().iter().map(|reply| (reply.socket(), text(reply)));
        self.ring = self.ring.take().and_then(|ring| ring.send(sends, &mut sent).ok());
        for (reply, sent) in replies.zip(&sent) {
            let sent = sent.unwrap_or_else(|| {
                rustix::net::send(reply.socket(), text(&reply), ring::FLAGS).unwrap_or(0)
            });
            reply.finish(sent);
        }
        self.bytes.clear();
    }
}

/// A socket whose bytes go on the wire as they are. The outbox writes to the descriptor, so it would
/// bypass a layer such as TLS. Private, so that nothing else can claim to be one.
trait PlainSocket: AsFd {}
impl PlainSocket for TcpStream {}
#[cfg(unix)]
impl PlainSocket for tokio::net::UnixStream {}

/// A plain socket that can also be written to through the outbox. Reads pass through.
///
/// It never gives the socket up, and sends what it has posted before that is closed.
pub struct BatchWriter<S> {
    socket: S,
    status: Arc<SendStatus>,
    /// Where its reply is, until that is collected.
    outbox: Option<Arc<Mutex<Outbox>>>,
}

#[expect(private_bounds, reason = "only this module says which sockets are plain")]
impl<S: PlainSocket> BatchWriter<S> {
    /// `peer` is woken when the socket takes less than the whole of a posted reply.
    pub fn new(socket: S, peer: Arc<ClientHandle>) -> Self {
        Self { socket, status: Arc::new(SendStatus { sent: 0.into(), peer }), outbox: None }
    }
}

impl<S: AsFd> BatchWriter<S> {
    /// True if it began a batch: the caller must let other tasks run, and then [`Self::collect`].
    /// A reply that the outbox will not have is left for the caller to write.
    pub fn post(&mut self, reply: &[u8]) -> bool {
        if reply.is_empty() || reply.len() > REPLY_BYTES_MAX || self.outbox.is_some() {
            return false;
        }
        OUTBOX.with(|shared| {
            let mut outbox = shared.lock();
            if !outbox.takes_reply() {
                return false;
            }
            self.status.sent.store(UNSENT, Ordering::Relaxed);
            self.outbox = Some(shared.clone());
            let bytes = outbox.bytes.len()..outbox.bytes.len() + reply.len();
            outbox.bytes.extend_from_slice(reply);
            let (socket, status) = (self.socket.as_fd().as_raw_fd(), self.status.clone());
            outbox.replies.push(PostedReply { socket, bytes, status });
            outbox.replies.len() == 1
        })
    }
}

impl<S> BatchWriter<S> {
    pub fn prefetch(&self) {
        os::prefetch(&*self.status);
    }

    /// How much of its posted reply was sent, if it has one. A batch that is still waiting goes now.
    pub fn collect(&mut self) -> Option<usize> {
        let outbox = self.outbox.take()?;
        if self.status.sent.load(Ordering::Acquire) == UNSENT {
            outbox.lock().send();
        }
        Some(self.status.sent.load(Ordering::Acquire))
    }
}

impl<S> Drop for BatchWriter<S> {
    fn drop(&mut self) {
        self.collect();
    }
}

impl<S: AsFd> AsFd for BatchWriter<S> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for BatchWriter<S> {
    #[inline]
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for BatchWriter<S> {
    /// Pending until a posted reply is collected, since nothing may overtake it.
    #[inline]
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.outbox.is_some() {
            return Poll::Pending;
        }
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.collect();
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
