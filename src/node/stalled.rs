//! Where requests wait when they cannot run yet: behind a long script, or a pause.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::interest::{Interest, Interests};

#[derive(Clone, Copy)]
struct ClientPause {
    until: Instant,
    writes_only: bool,
}

pub struct StalledRequests {
    interests: Interests,
    generation: AtomicU64,
    changed: Notify,
    client_pause: Mutex<Option<ClientPause>>,
}

impl StalledRequests {
    pub fn new(interests: Interests) -> Self {
        Self {
            interests,
            generation: 0.into(),
            changed: Notify::new(),
            client_pause: Mutex::new(None),
        }
    }

    /// Read this before trying, and if the try fails, wait with it.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::SeqCst)
    }

    pub async fn changed_since(&self, generation: u64) {
        let changed = self.changed.notified();
        if self.generation() == generation {
            changed.await;
        }
    }

    /// Has all who wait try again.
    pub fn retry_all(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
        self.changed.notify_waiters();
    }

    /// A second pause can only lengthen and widen the first.
    pub fn pause_clients(&self, until: Instant, writes_only: bool) {
        let mut pause = self.client_pause.lock();
        *pause = Some(match pause.filter(|old| old.until > Instant::now()) {
            Some(old) => ClientPause {
                until: until.max(old.until),
                writes_only: writes_only && old.writes_only,
            },
            None => ClientPause { until, writes_only },
        });
        self.interests.set(Interest::CLIENTS_PAUSED, true);
    }

    pub fn unpause_clients(&self) {
        let mut pause = self.client_pause.lock();
        *pause = None;
        self.interests.set(Interest::CLIENTS_PAUSED, false);
        self.retry_all();
    }

    /// When a command of this kind may run, if not now.
    pub fn paused_until(&self, writes: bool) -> Option<Instant> {
        let mut pause = self.client_pause.lock();
        pause.take_if(|pause| pause.until <= Instant::now());
        self.interests.set(Interest::CLIENTS_PAUSED, pause.is_some());
        pause.filter(|pause| writes || !pause.writes_only).map(|pause| pause.until)
    }
}
