//! Waking the expiry task in time for the earliest deadline.

use std::sync::atomic::{AtomicI64, Ordering};

use tokio::sync::Notify;

/// When the expiry task must next look. Most leases end after that, and cost it nothing.
pub struct Alarm {
    deadline_ms: AtomicI64,
    moved: Notify,
}

impl Default for Alarm {
    fn default() -> Self {
        Self { deadline_ms: AtomicI64::new(i64::MAX), moved: Notify::new() }
    }
}

impl Alarm {
    #[inline]
    pub fn ring_by(&self, deadline_ms: Option<i64>) {
        if let Some(deadline_ms) =
            deadline_ms.filter(|at| *at < self.deadline_ms.load(Ordering::SeqCst))
        {
            self.deadline_ms.fetch_min(deadline_ms, Ordering::SeqCst);
            self.wake();
        }
    }

    /// Whether it has rung. It is then off, and the caller must look at every deadline and set it
    /// again. Until then it stays set though its lease be released, or each new lock would wake
    /// the task.
    pub fn take_if_passed(&self, passed_ms: i64) -> bool {
        let off = |deadline_ms| (deadline_ms <= passed_ms).then_some(i64::MAX);
        self.deadline_ms.fetch_update(Ordering::SeqCst, Ordering::SeqCst, off).is_ok()
    }

    pub fn deadline_ms(&self) -> Option<i64> {
        Some(self.deadline_ms.load(Ordering::SeqCst)).filter(|deadline_ms| *deadline_ms < i64::MAX)
    }

    /// For when the clock has been moved.
    pub fn wake(&self) {
        self.moved.notify_one();
    }

    pub async fn moved(&self) {
        self.moved.notified().await;
    }
}
