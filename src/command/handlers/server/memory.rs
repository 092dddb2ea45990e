//! `MEMORY`: what `maxmemory` counts.

use crate::command::handlers::prelude::*;
use crate::node::Node;

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("memory", "Tells how much memory is in use."),
    Command::new("memory|usage", -3, Flags::READONLY, Keys::range(2, 2, 1), usage)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::None)
        .doc("key [SAMPLES count]", "Answers the bytes that a key and its value take."),
    Command::new("memory|stats", 2, Flags::ALL_SHARDS, Keys::NONE, stats)
        .doc("", "Gives the figures of `INFO memory`, and the bytes per key."),
    Command::new("memory|doctor", 2, Flags::ALL_SHARDS, Keys::NONE, doctor)
        .doc("", "Says in words how much is in use."),
    Command::new("memory|malloc-stats", 2, Flags::NONE, Keys::NONE, allocator_stats)
        .doc("", "Answers as a Redis on the system's allocator does."),
    Command::new("memory|purge", 2, Flags::NONE, Keys::NONE, purge)
        .doc("", "Does nothing, as in a Redis on the system's allocator."),
    help_row("memory|help"),
];

/// In bytes.
pub struct Memory {
    /// The sum of the next three.
    pub used: usize,
    pub startup: usize,
    pub scripts: usize,
    pub dataset: usize,
    pub peak: usize,
    /// Their buffers, which `maxmemory` does not count.
    pub clients: usize,
    /// Of the whole process, with all its nodes.
    pub resident: Option<usize>,
}

impl Memory {
    pub fn measure(call: &Call) -> Self {
        let node = call.node;
        let buffers = node.clients.all().into_iter().map(|client| {
            let activity = client.details.lock().activity;
            activity.input_bytes + activity.queued_bytes + activity.output_bytes
        });
        let (startup, scripts, dataset) =
            (size_of::<Node>(), node.script_bytes(), node.store.used_bytes());
        Self {
            used: startup + scripts + dataset,
            startup,
            scripts,
            dataset,
            peak: node.note_peak_bytes(),
            clients: buffers.sum(),
            resident: memory_stats::memory_stats().map(|process| process.physical_mem),
        }
    }

    pub fn overhead(&self) -> usize {
        self.startup + self.scripts
    }

    pub fn percent_of_peak(&self) -> f64 {
        100.0 * self.used as f64 / self.peak as f64
    }

    pub fn dataset_percent(&self) -> f64 {
        100.0 * self.dataset as f64 / (self.used - self.startup).max(1) as f64
    }

    /// Resident memory over what is used, and less it.
    pub fn fragmentation(&self) -> Option<(f64, i64)> {
        let resident = self.resident?;
        Some((resident as f64 / self.used as f64, resident as i64 - self.used as i64))
    }
}

/// A value keeps count of its bytes, so there is nothing to sample.
fn usage(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    for option in args[3..].chunks(2) {
        match *option {
            [name, count] if args::is(name, "samples") && args::integer(count)? >= 0 => {}
            _ => return Err(Error::SYNTAX),
        }
    }
    match call.keys.used_bytes(args[2]) {
        Some(bytes) => call.reply.count(bytes),
        None => call.reply.null(),
    }
    Ok(())
}

fn stats(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let memory = Memory::measure(call);
    let keys: usize =
        (0..call.keys.db_end()).map(|db| call.keys.in_db(db, |keys| keys.totals().keys)).sum();
    let counts = [
        ("peak.allocated", memory.peak),
        ("total.allocated", memory.used),
        ("startup.allocated", memory.startup),
        ("replication.backlog", 0),
        ("clients.slaves", 0),
        ("clients.normal", memory.clients),
        ("aof.buffer", 0),
        ("lua.caches", call.node.scripts.heap_bytes()),
        ("functions.caches", call.node.functions.heap_bytes()),
        ("overhead.total", memory.overhead()),
        ("keys.count", keys),
        ("keys.bytes-per-key", memory.dataset.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", memory.dataset),
    ];
    let mut ratios = vec![
        ("dataset.percentage", memory.dataset_percent()),
        ("peak.percentage", memory.percent_of_peak()),
    ];
    ratios.extend(memory.fragmentation().map(|(ratio, _)| ("fragmentation", ratio)));
    call.reply.map(counts.len() + ratios.len());
    for (name, count) in counts {
        call.reply.bulk(name);
        call.reply.count(count);
    }
    for (name, ratio) in ratios {
        call.reply.bulk(name);
        call.reply.double(ratio);
    }
    Ok(())
}

fn doctor(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let Memory { used, dataset, peak, .. } = Memory::measure(call);
    call.reply.text(format!(
        "This node uses {used} bytes, {dataset} of them for keys. The peak was {peak}. \
         Lockyard makes no diagnosis.\n"
    ));
    Ok(())
}

fn allocator_stats(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.text("Stats not supported for the current allocator");
    Ok(())
}

fn purge(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.ok();
    Ok(())
}
