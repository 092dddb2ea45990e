//! The only place that reads the time of day: running, frozen or moved.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// The clock cannot be moved past the year 9999, which keeps all sums of times inside 64 bits.
pub const LATEST_MS: i64 = 253_402_300_799_000;

/// The system's clock, in microseconds since 1970. It can step back, so no lease depends on it.
pub fn system_micros() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}

/// The time of day at the start, carried forward by a clock that never steps back.
#[derive(Clone, Copy, Debug)]
pub struct RealTime {
    started: Instant,
    started_micros: i64,
}

impl RealTime {
    pub fn start() -> Self {
        Self { started: Instant::now(), started_micros: system_micros() }
    }

    #[inline]
    pub fn micros(&self) -> i64 {
        self.micros_at(Instant::now())
    }

    #[inline]
    fn micros_at(&self, instant: Instant) -> i64 {
        let elapsed = instant - self.started;
        self.started_micros
            + elapsed.as_secs() as i64 * 1_000_000
            + i64::from(elapsed.subsec_micros())
    }
}

/// One reading of a [`Clock`].
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub micros: i64,
    pub ms: i64,
    /// Deadlines up to this one have passed. A running clock is somewhere inside its millisecond,
    /// so it lets that one finish and a lease is never short; a frozen clock is exact.
    pub passed_ms: i64,
}

impl Now {
    pub fn is_running(&self) -> bool {
        self.passed_ms < self.ms
    }

    /// The real time until `deadline_ms` has passed, or `None` while the clock is frozen.
    pub fn until_passed(&self, deadline_ms: i64) -> Option<Duration> {
        let micros = deadline_ms.saturating_add(1).saturating_mul(1000).saturating_sub(self.micros);
        self.is_running().then(|| Duration::from_micros(micros.max(0) as u64))
    }
}

/// Anyone may read it. Only the holder of all the node's shards moves it, so that no command
/// sees two times.
#[derive(Debug)]
pub struct Clock {
    real: RealTime,
    /// The lowest bit is set while frozen. The others are then the time, and else the distance
    /// from real time, in microseconds.
    state: AtomicI64,
    /// The latest real time that any thread has read, so that none of them sees time go back.
    latest_real_micros: AtomicI64,
}

impl Clock {
    pub fn new(real: RealTime) -> Self {
        Self { real, state: AtomicI64::new(0), latest_real_micros: real.micros().into() }
    }

    #[inline]
    pub fn now(&self) -> Now {
        self.catch_up(Instant::now());
        self.latest()
    }

    #[inline]
    pub fn catch_up(&self, now: Instant) {
        self.latest_real_micros.fetch_max(self.real.micros_at(now), Ordering::AcqRel);
    }

    /// As at the last [`Self::catch_up`]. Reading the real time costs a tenth of a quick command, so
    /// those that arrived together share a reading.
    #[inline]
    pub fn latest(&self) -> Now {
        let (value, frozen) = self.load();
        let micros =
            if frozen { value } else { self.latest_real_micros.load(Ordering::Acquire) + value };
        // Never before 1970, and unsigned division is the quicker.
        let ms = (micros as u64 / 1000) as i64;
        Now { micros, ms, passed_ms: ms - i64::from(!frozen) }
    }

    /// Nodes that stop or start together are given the same `real_micros`, and so stay in step.
    pub fn set_frozen(&self, frozen: bool, real_micros: i64) {
        self.latest_real_micros.fetch_max(real_micros, Ordering::AcqRel);
        match (self.load(), frozen) {
            ((offset, false), true) => self.store(real_micros + offset, true),
            ((time, true), false) => self.store(time - real_micros, false),
            _ => {}
        }
    }

    pub fn advance(&self, ms: i64) {
        let (value, frozen) = self.load();
        self.store(value + ms * 1000, frozen);
    }

    /// Back to real time.
    pub fn reset(&self, frozen: bool, real_micros: i64) {
        self.latest_real_micros.fetch_max(real_micros, Ordering::AcqRel);
        self.store(if frozen { real_micros } else { 0 }, frozen);
    }

    #[inline]
    fn load(&self) -> (i64, bool) {
        let state = self.state.load(Ordering::Acquire);
        (state >> 1, state & 1 == 1)
    }

    fn store(&self, value: i64, frozen: bool) {
        self.state.store(value << 1 | i64::from(frozen), Ordering::Release);
    }
}
