//! Sends the replies of many connections together.
//!
//! A write wakes its reader, which often takes over the core and empties its caches. So while
//! several connections are ready, each posts its reply to its thread's outbox. The first of them
//! waits for the others to have their turn, and then sends the whole wave.

#[cfg_attr(not(target_os = "linux"), path = "no_ring.rs")]
mod ring;

use std::cell::OnceCell;
use std::ops::Range;
use std::os::fd::RawFd;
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
    /// Opened when first needed. Without one there are no waves.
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
        !is_solo && self.ring.get_or_init(|| Ring::open().ok()).is_some()
    }

    fn send(&mut self) {
        if self.letters.len() == 1 {
            self.solo_replies = 0;
        }
        let Some(ring) = self.ring.get_mut() else { return };
        if ring.as_mut().is_some_and(|ring| ring.send(&self.letters, &self.bytes).is_err()) {
            *ring = None;
            let unsent = self.letters.iter().filter(|letter| letter.receipt.is_in_flight());
            unsent.for_each(|letter| letter.sign(0));
        }
        self.letters.clear();
        self.bytes.clear();
    }
}

pub enum Posted {
    /// The caller must send it.
    No,
    /// It began a wave. The caller must let other tasks run, and then call [`Courier::collect`].
    First,
    Joined,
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

    pub fn post(&mut self, reply: &[u8]) -> Posted {
        if reply.is_empty() || reply.len() > LETTER_BYTES_MAX {
            return Posted::No;
        }
        OUTBOX.with(|outbox| {
            let mut wave = outbox.lock();
            if !wave.takes_letter() {
                return Posted::No;
            }
            self.receipt.sent.store(IN_FLIGHT, Ordering::Relaxed);
            self.outbox = Some(outbox.clone());
            let bytes = wave.bytes.len()..wave.bytes.len() + reply.len();
            wave.bytes.extend_from_slice(reply);
            wave.letters.push(Letter { socket: self.socket, bytes, receipt: self.receipt.clone() });
            if wave.letters.len() == 1 { Posted::First } else { Posted::Joined }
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
