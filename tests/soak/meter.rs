//! What this process holds: bytes on the heap, and descriptors.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use peak_alloc::PeakAlloc;

use crate::rig::{PATIENCE, Wire, eventually};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Each thread of the server opens a ring when it first needs one.
const DESCRIPTORS_GROWTH_MAX: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    bytes: usize,
    descriptors: usize,
}

/// Tests share the heap, so only one may run at a time.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock()
}

impl Usage {
    /// Once every client but this one has gone.
    pub fn at_rest(wire: &mut Wire) -> Self {
        eventually(|| wire.info("connected_clients") == "1");
        let descriptors = std::fs::read_dir("/dev/fd").unwrap().count();
        Self { bytes: HEAP.current_usage(), descriptors }
    }

    /// Waits for usage to come back to this, give or take `bytes_max`. A slow server is only waited
    /// for longer, and a leak never comes back.
    #[track_caller]
    pub fn expect_again(self, wire: &mut Wire, bytes_max: usize, work: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let now = Self::at_rest(wire);
            if now.bytes <= self.bytes + bytes_max
                && now.descriptors <= self.descriptors + DESCRIPTORS_GROWTH_MAX
            {
                return println!("{work}: from {self:?} to {now:?}");
            }
            assert!(Instant::now() < deadline, "{work} leaked: from {self:?} to {now:?}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
