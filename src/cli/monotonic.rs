//! The clock by which `lock` counts its lease.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The system's monotonic clock. Unlike an `Instant`, a reading means the same to another process.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("the monotonic clock is not negative")
}
