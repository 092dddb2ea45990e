//! The counters that `INFO` shows.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::acl::Reason;
use crate::store::{Keyspace, SHARDS};

/// Scripts can invent error codes, so only this many are told apart.
const ERROR_CODES_MAX: usize = 128;
const ERROR_CODE_BYTES_MAX: usize = 32;
/// Timing a command costs as much as running it, so one call in this many is timed.
const TIMED_EVERY: u64 = 256;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed)
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Gives what it then has.
    pub fn raise_to(&self, least: u64) -> u64 {
        self.0.fetch_max(least, Relaxed).max(least)
    }

    fn reset(&self) {
        self.0.store(0, Relaxed);
    }
}

/// A command's calls that went into the slow log.
#[derive(Default)]
pub struct SlowCalls {
    pub count: Counter,
    pub micros: Counter,
    pub longest_micros: Counter,
}

impl SlowCalls {
    pub fn add(&self, micros: u64) {
        self.count.add(1);
        self.micros.add(micros);
        self.longest_micros.raise_to(micros);
    }
}

/// A count in one part for each shard. Only a shard's holder adds to its part, which spares the
/// locked instruction that would cost as much as a lookup.
#[derive(Default)]
pub struct Tally {
    by_shard: [Counter; SHARDS],
    with_no_shard: Counter,
}

impl Tally {
    /// Gives what the part had before.
    #[inline]
    pub fn count(&self, keys: &Keyspace<'_>) -> u64 {
        let Some(shard) = keys.first_shard() else { return self.with_no_shard.add(1) };
        let before = self.by_shard[shard].get();
        self.by_shard[shard].0.store(before + 1, Relaxed);
        before
    }

    pub fn get(&self) -> u64 {
        self.parts().map(Counter::get).sum()
    }

    fn parts(&self) -> impl Iterator<Item = &Counter> {
        self.by_shard.iter().chain([&self.with_no_shard])
    }
}

#[derive(Default)]
pub struct CommandStats {
    pub calls: Tally,
    pub rejected: Counter,
    pub failed: Counter,
    pub slow: SlowCalls,
    timed_nanos: Counter,
}

impl CommandStats {
    /// Counts a call, and says whether it is one to time.
    #[inline]
    pub fn count(&self, keys: &Keyspace<'_>) -> bool {
        self.calls.count(keys).is_multiple_of(TIMED_EVERY)
    }

    pub fn add_sample(&self, taken: Duration) {
        self.timed_nanos.add(taken.as_nanos() as u64);
    }

    pub fn micros_per_call(&self) -> f64 {
        let timed: u64 = self.calls.parts().map(|part| part.get().div_ceil(TIMED_EVERY)).sum();
        self.timed_nanos.get() as f64 / 1000.0 / timed.max(1) as f64
    }
}

#[derive(Default)]
pub struct Stats {
    /// By the row's id in the command table. Each is made on first use, to keep the launch short.
    commands: Box<[OnceLock<Box<CommandStats>>]>,
    pub connections: Counter,
    pub rejected_connections: Counter,
    pub input_limit_disconnections: Counter,
    pub output_limit_disconnections: Counter,
    pub script_runs_plan: Tally,
    pub script_runs_vm: Tally,
    pub error_replies: Counter,
    /// By their `Reason`.
    pub denials: [Counter; Reason::ALL.len()],
    pub peak_bytes: Counter,
    error_codes: Mutex<BTreeMap<String, u64>>,
}

impl Stats {
    pub fn new(command_count: usize) -> Self {
        Self { commands: (0..command_count).map(|_| OnceLock::new()).collect(), ..Self::default() }
    }

    #[inline]
    pub fn command(&self, row_id: usize) -> &CommandStats {
        self.commands[row_id].get_or_init(Box::default)
    }

    pub fn used_commands(&self) -> impl Iterator<Item = &CommandStats> {
        self.commands.iter().filter_map(|stats| stats.get().map(Box::as_ref))
    }

    /// `text` starts with the error's code.
    pub fn count_error(&self, text: &[u8]) {
        self.error_replies.add(1);
        let end =
            text.iter().take(ERROR_CODE_BYTES_MAX).position(|byte| !byte.is_ascii_alphanumeric());
        let code = end
            .filter(|end| *end > 0 && text[*end] == b' ')
            .map_or(&b"ERR"[..], |end| &text[..end]);
        let code = String::from_utf8_lossy(code).into_owned();
        let mut codes = self.error_codes.lock();
        if codes.len() < ERROR_CODES_MAX || codes.contains_key(&code) {
            *codes.entry(code).or_default() += 1;
        }
    }

    pub fn error_codes(&self) -> BTreeMap<String, u64> {
        self.error_codes.lock().clone()
    }

    pub fn reset(&self) {
        let commands = self.used_commands().flat_map(|row| {
            let slow = [&row.slow.count, &row.slow.micros, &row.slow.longest_micros];
            row.calls.parts().chain([&row.rejected, &row.failed, &row.timed_nanos]).chain(slow)
        });
        let totals = [
            &self.connections,
            &self.rejected_connections,
            &self.input_limit_disconnections,
            &self.output_limit_disconnections,
            &self.error_replies,
            &self.peak_bytes,
        ];
        let runs = self.script_runs_plan.parts().chain(self.script_runs_vm.parts());
        commands.chain(totals).chain(runs).chain(&self.denials).for_each(Counter::reset);
        self.error_codes.lock().clear();
    }
}
