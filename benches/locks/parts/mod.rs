//! The measurements. Each is a row here, and a block of figures in `docs/benchmark.md`.

mod audit;
mod capture;
mod counter;
mod cycle;
pub mod explore;
mod handover;
mod launch;
mod memory;
mod others_loads;
mod scale;
mod stalls;
mod watch;

use anyhow::Result;

use crate::figures::Figures;
use crate::options::Options;

pub struct Part {
    pub name: &'static str,
    pub title: &'static str,
    pub run: fn(&Options) -> Result<Figures>,
}

const fn part(
    name: &'static str,
    title: &'static str,
    run: fn(&Options) -> Result<Figures>,
) -> Part {
    Part { name, title, run }
}

pub const ALL: &[Part] = &[
    part("cycle", "The lock cycle", cycle::plain),
    part("redisson", "The Redisson-style cycle", cycle::redisson),
    part("redis-benchmark", "The tests of redis-benchmark", others_loads::redis_benchmark_tests),
    part("bullmq", "A BullMQ job", others_loads::bullmq_jobs),
    part("memory", "Memory per held lock", memory::per_lock),
    part("burst", "Memory after bursts", memory::after_bursts),
    part("launch", "Launch to first lock", launch::first_lock),
    part("expiry", "Worst latency while leases end at once", stalls::mass_expiry),
    part("growth", "Worst latency while the index grows", stalls::index_growth),
    part("held", "Cost by number of held locks", scale::held_locks),
    part("stream", "Cost by length of a stream", scale::stream_length),
    part("connections", "Cost by number of connections", scale::connections),
    part("idle", "An idle server", scale::idle),
    part("threads", "A second thread", scale::threads),
    part("counter", "The counter", counter::compare),
    part("handover", "Cost of a hand-over", handover::by_queue_length),
    part("audit", "Cost of the auditor", audit::cost),
    part("audit-memory", "Memory of the auditor", audit::memory),
    part("capture", "Reading a capture", capture::by_size),
    part("watch", "Watching Redis under redis-benchmark", watch::keeping_up),
    part("explore", "Runs of the explorer", explore::runs),
];
