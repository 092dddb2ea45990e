//! Sends the replies of many connections together.
//!
//! A write wakes its reader, which often takes over the core and empties its caches. So while
//! several connections are ready, each posts its reply to its thread's outbox. The first of them
//! waits for the others to have their turn, and then sends the whole wave.

#[cfg_attr(not(target_os = "linux"), path = "no_ring.rs")]
mod ring;

use std::cell::OnceCell;
use std::ops::Range;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::node::peer::Peer;
use ring::Ring;

/// A longer reply costs more to copy than its wave saves.
const LETTER_BYTES_MAX: usize = 4096;
const WAVE_LETTERS_MAX: usize = 64;
/// At the start and after a wave of one, so many replies go out at once: a lone client should not
/// wait for others.
const SOLO_REPLIES: u32 = 31;
const IN_FLIGHT: usize = usize::MAX;

thread_local! {
    static OUTBOX: Arc<Mutex<Wave>> = Arc::default();
}

#[derive(Default)]
struct Wave {
    letters: Vec<Letter>,
    bytes: Vec<u8>,
    solo_replies: u32,
    /// Opened when first needed. Without one, a wave is one write after another.
    ring: OnceCell<Option<Ring>>,
}

struct Letter {
    /// Open until the receipt is signed: see [`Courier`].
    socket: RawFd,
    bytes: Range<usize>,
    receipt: Arc<Receipt>,
}

struct Receipt {
    /// How much of the letter the socket took, or `IN_FLIGHT`.
    sent: AtomicUsize,
    peer: Arc<Peer>,
}

impl Receipt {
    fn is_in_flight(&self) -> bool {
        self.sent.load(Ordering::Acquire) == IN_FLIGHT
    }
}

impl Letter {
    #[allow(unsafe_code)]
    fn send_alone(&self, bytes: &[u8]) {
        // SAFETY: the socket stays open until its letter is signed.
        let socket = unsafe { BorrowedFd::borrow_raw(self.socket) };
        self.sign(rustix::net::send(socket, &bytes[self.bytes.clone()], ring::FLAGS).unwrap_or(0));
    }

    /// What is left, be it for a full socket or a broken one, is the connection's own to deal with.
    fn sign(&self, sent: usize) {
        self.receipt.sent.store(sent, Ordering::Release);
        if sent < self.bytes.len() {
            self.receipt.peer.wake();
        }
    }
}

impl Wave {
    fn takes_letter(&mut self) -> bool {
        if self.letters.len() == WAVE_LETTERS_MAX {
            self.send();
        }
        let is_solo = self.solo_replies < SOLO_REPLIES;
        self.solo_replies += u32::from(is_solo);
        !is_solo
    }

    fn send(&mut self) {
        if self.letters.len() == 1 {
            self.solo_replies = 0;
        }
        self.ring.get_or_init(|| Ring::open().ok());
        let ring = self.ring.get_mut().and_then(Option::as_mut);
        match ring.map(|ring| ring.send(&self.letters, &self.bytes)) {
            Some(Ok(())) => {}
            Some(Err(_)) => {
                self.ring = OnceCell::from(None);
                let unsent = self.letters.iter().filter(|letter| letter.receipt.is_in_flight());
                unsent.for_each(|letter| letter.sign(0));
            }
            None => self.letters.iter().for_each(|letter| letter.send_alone(&self.bytes)),
        }
        self.letters.clear();
        self.bytes.clear();
    }
}

/// One connection's way to the outboxes. It must be dropped before that connection's socket.
pub struct Courier {
    socket: RawFd,
    receipt: Arc<Receipt>,
    /// Where its letter is, until that is collected.
    outbox: Option<Arc<Mutex<Wave>>>,
}

impl Courier {
    pub fn new(socket: RawFd, peer: Arc<Peer>) -> Self {
        Self { socket, receipt: Arc::new(Receipt { sent: 0.into(), peer }), outbox: None }
    }

    /// While it does, nothing else may be written to the socket.
    pub fn has_letter(&self) -> bool {
        self.outbox.is_some()
    }

    /// True if it began a wave: the caller must let other tasks run, and then [`Self::collect`].
    /// A reply that the outbox will not have is left for the caller to send.
    pub fn post(&mut self, reply: &[u8]) -> bool {
        if reply.is_empty() || reply.len() > LETTER_BYTES_MAX {
            return false;
        }
        OUTBOX.with(|outbox| {
            let mut wave = outbox.lock();
            if !wave.takes_letter() {
                return false;
            }
            self.receipt.sent.store(IN_FLIGHT, Ordering::Relaxed);
            self.outbox = Some(outbox.clone());
            let bytes = wave.bytes.len()..wave.bytes.len() + reply.len();
            wave.bytes.extend_from_slice(reply);
            wave.letters.push(Letter { socket: self.socket, bytes, receipt: self.receipt.clone() });
            wave.letters.len() == 1
        })
    }

    /// How much of its letter was sent, if it has one. A wave that is still waiting goes now.
    pub fn collect(&mut self) -> Option<usize> {
        let outbox = self.outbox.take()?;
        if self.receipt.is_in_flight() {
            outbox.lock().send();
        }
        Some(self.receipt.sent.load(Ordering::Acquire))
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        self.collect();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::testing::Rig;

    #[test]
    fn without_a_ring_a_wave_still_goes_and_a_closed_socket_takes_nothing() {
        let wave = Wave { ring: None.into(), solo_replies: SOLO_REPLIES, ..Wave::default() };
        OUTBOX.with(|outbox| *outbox.lock() = wave);
        let rig = Rig::new(|_| {});
        let [(open, mut reader), (closed, _)] = [(); 2].map(|()| UnixStream::pair().unwrap());
        closed.shutdown(std::net::Shutdown::Write).unwrap();
        let [mut first, mut second] = [&open, &closed]
            .map(|socket| Courier::new(socket.as_raw_fd(), rig.connect(0).client.peer().clone()));

        assert_eq!([first.post(b"+OK\r\n"), second.post(b":1\r\n")], [true, false]);
        assert_eq!([first.collect(), second.collect()], [Some(5), Some(0)]);
        let mut reply = [0; 5];
        reader.read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"+OK\r\n");
    }
}
