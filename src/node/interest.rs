//! One word that says which rare features are in use, so that the rest cost a single branch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Interest: u32 {
        const WATCHES = 1;
        const WAITERS = 1 << 1;
        /// Some waiter's keys lie in more than one shard.
        const WIDE_WAITERS = 1 << 2;
        /// Some field has had a lease. It stays set, since a replica that lags may still hold one.
        const FIELD_LEASES = 1 << 24;
        const TRACKING = 1 << 3;
        const NOTIFY = 1 << 4;
        const MONITORS = 1 << 5;
        const AUDIT = 1 << 6;
        const FAULTS = 1 << 7;
        /// The explorer sees every request.
        const STAGED = 1 << 25;
        const INTERCEPTED = Self::FAULTS.bits() | Self::STAGED.bits();
        const SLOW_SCRIPT = 1 << 8;
        /// A script has run past the busy threshold.
        const BUSY = 1 << 9;
        /// By `CLIENT PAUSE`.
        const CLIENTS_PAUSED = 1 << 10;
        /// By `YARD.NODE PAUSE`.
        const NODE_PAUSED = 1 << 11;
        /// The slow log's threshold is so low that any command may pass it.
        const TIMING_ALL = 1 << 16;
        /// Some client tracks keys by their prefixes.
        const BROADCASTING = 1 << 17;
    }
}

/// Each bit has one owner, which sets it under its own mutex.
#[derive(Clone, Default)]
pub struct Interests(Arc<AtomicU32>);

impl Interests {
    #[inline]
    pub fn get(&self) -> Interest {
        Interest::from_bits_retain(self.0.load(Ordering::SeqCst))
    }

    #[inline]
    pub fn any(&self, interest: Interest) -> bool {
        self.get().intersects(interest)
    }

    pub fn set(&self, interest: Interest, on: bool) {
        if on {
            self.0.fetch_or(interest.bits(), Ordering::SeqCst);
        } else {
            self.0.fetch_and(!interest.bits(), Ordering::SeqCst);
        }
    }
}
