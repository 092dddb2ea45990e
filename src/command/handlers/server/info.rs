//! `INFO`: Redis's sections, with those of its fields that mean something here.

use std::fmt::{Display, Write};
use std::sync::atomic::Ordering::SeqCst;

use super::memory::Memory;
use crate::clock;
use crate::command::handlers::connection::handshake;
use crate::command::handlers::prelude::*;
use crate::command::table;
use crate::config::REDIS_VERSION;
use crate::node::acl::Reason;
use crate::node::channels::Topic;
use crate::node::topology::{ListenerRole, Topology};

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[Command::new("info", -1, Flags::ALL_SHARDS, Keys::NONE, info)
    .in_categories(Categories::DANGEROUS)
    .doc("[section ...]", "Describes the server.")];

type Section = fn(&mut Call, &mut Page);

const SECTIONS: &[(&str, Section)] = &[
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", persistence),
    ("Stats", stats),
    ("Replication", replication),
    ("Commandstats", commandstats),
    ("Errorstats", errorstats),
    ("Cluster", |call, page| page.field("cluster_enabled", u8::from(call.in_cluster()))),
    ("Keyspace", keyspace),
];
const SENTINEL_SECTIONS: &[(&str, Section)] =
    &[("Server", server), ("Clients", clients), ("Stats", stats), ("Sentinel", sentinel)];

/// Lines of `name:value`.
#[derive(Default)]
pub struct Page(pub String);

impl Page {
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string takes any write");
    }
}

fn info(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let asked = |name| args[1..].iter().any(|word| args::is(word, name));
    let (all, default) = (asked("all") || asked("everything"), args.len() == 1 || asked("default"));
    let mut page = Page::default();
    for (title, write) in
        if call.session.role == ListenerRole::Sentinel { SENTINEL_SECTIONS } else { SECTIONS }
    {
        if all || asked(title) || (default && *title != "Commandstats") {
            let gap = if page.0.is_empty() { "" } else { "\r\n" };
            page.0 += &format!("{gap}# {title}\r\n");
            write(call, &mut page);
        }
    }
    call.reply.text(page.0);
    Ok(())
}

fn server(call: &mut Call, page: &mut Page) {
    let uptime = call.node.started.elapsed().as_secs();
    page.field("redis_version", REDIS_VERSION);
    page.field("lockyard_version", env!("CARGO_PKG_VERSION"));
    page.field("redis_mode", handshake::mode(call));
    page.field("os", format_args!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    page.field("arch_bits", usize::BITS);
    page.field("process_id", std::process::id());
    page.field("run_id", run_id(call));
    page.field("tcp_port", call.session.port());
    page.field("server_time_usec", call.keys.now.micros);
    page.field("uptime_in_seconds", uptime);
    page.field("uptime_in_days", uptime / 86_400);
}

fn clients(call: &mut Call, page: &mut Page) {
    let clients = call.node.clients.all();
    let activities: Vec<_> = clients.iter().map(|client| client.details.lock().activity).collect();
    let blocked = clients
        .iter()
        .zip(&activities)
        .filter(|(client, activity)| activity.is_delayed || call.node.waiters.is_parked(client.id));
    page.field("connected_clients", clients.len());
    page.field("maxclients", call.session.config.max_clients);
    page.field("blocked_clients", blocked.count());
    page.field("tracking_clients", call.node.tracking.counts().clients);
    page.field(
        "pubsub_clients",
        activities.iter().filter(|activity| activity.is_subscriber()).count(),
    );
    page.field(
        "watching_clients",
        activities.iter().filter(|activity| activity.watched > 0).count(),
    );
    page.field("total_watched_keys", call.node.watches.key_count());
    page.field("total_blocking_keys", call.node.waiters.awaited_key_count());
    page.field("total_blocking_keys_on_nokey", call.node.waiters.group_read_key_count());
}

fn memory(call: &mut Call, page: &mut Page) {
    let memory = Memory::measure(call);
    let sizes = [
        ("used_memory", Some(memory.used)),
        ("used_memory_rss", memory.resident),
        ("used_memory_peak", Some(memory.peak)),
        ("used_memory_scripts", Some(memory.scripts)),
        ("maxmemory", Some(call.session.config.max_memory_bytes)),
    ];
    for (name, bytes) in sizes.into_iter().filter_map(|(name, bytes)| Some((name, bytes?))) {
        page.field(name, bytes);
        page.field(format_args!("{name}_human"), human(bytes));
    }
    page.field("used_memory_peak_perc", format_args!("{:.2}%", memory.percent_of_peak()));
    page.field("used_memory_overhead", memory.overhead());
    page.field("used_memory_startup", memory.startup);
    page.field("used_memory_dataset", memory.dataset);
    page.field("used_memory_dataset_perc", format_args!("{:.2}%", memory.dataset_percent()));
    page.field("used_memory_scripts_eval", call.node.scripts.heap_bytes());
    page.field("number_of_cached_scripts", call.node.scripts.len());
    let (libraries, functions) = call.node.functions.counts();
    page.field("number_of_functions", functions);
    page.field("number_of_libraries", libraries);
    page.field("used_memory_functions", call.node.functions.heap_bytes());
    page.field("maxmemory_policy", "noeviction");
    if let Some((ratio, bytes)) = memory.fragmentation() {
        page.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        page.field("mem_fragmentation_bytes", bytes);
    }
    page.field("mem_clients_normal", memory.clients);
    page.field("lazyfree_pending_objects", crate::store::values_to_free());
    page.field("mem_allocator", "libc");
    for absent in
        ["mem_replication_backlog", "mem_clients_slaves", "mem_aof_buffer", "active_defrag_running"]
    {
        page.field(absent, 0);
    }
}

/// Redis's own short form, such as `831.14K`.
fn human(bytes: usize) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(5) {
        0 => format!("{bytes}B"),
        power => format!(
            "{:.2}{}",
            bytes as f64 / 1024f64.powi(power as i32),
            char::from(b"BKMGTP"[power as usize])
        ),
    }
}

/// What a Redis says that has never saved: its start counts as the last save.
fn persistence(call: &mut Call, page: &mut Page) {
    let started_micros = clock::system_micros() - call.node.started.elapsed().as_micros() as i64;
    page.field("loading", 0);
    page.field("async_loading", 0);
    page.field("rdb_changes_since_last_save", call.keys.changes());
    page.field("rdb_last_save_time", started_micros / 1_000_000);
    for (name, value) in [
        ("rdb_bgsave_in_progress", "0"),
        ("rdb_last_bgsave_status", "ok"),
        ("rdb_last_bgsave_time_sec", "-1"),
        ("rdb_current_bgsave_time_sec", "-1"),
        ("rdb_saves", "0"),
        ("aof_enabled", "0"),
        ("aof_rewrite_in_progress", "0"),
        ("aof_rewrite_scheduled", "0"),
        ("aof_last_rewrite_time_sec", "-1"),
        ("aof_current_rewrite_time_sec", "-1"),
        ("aof_last_bgrewrite_status", "ok"),
        ("aof_rewrites", "0"),
        ("aof_last_write_status", "ok"),
    ] {
        page.field(name, value);
    }
}

/// With two decimals.
fn milliseconds(micros: u64) -> String {
    format!("{:.2}", micros as f64 / 1000.0)
}

fn stats(call: &mut Call, page: &mut Page) {
    let (stats, channels) = (&call.node.stats, &call.node.channels);
    page.field("total_connections_received", stats.connections.get());
    page.field(
        "total_commands_processed",
        stats.used_commands().map(|row| row.calls.get()).sum::<u64>(),
    );
    page.field("rejected_connections", stats.rejected_connections.get());
    page.field("expired_subkeys", call.keys.expired_fields());
    page.field("expired_keys", call.keys.expired_keys());
    page.field("evicted_keys", 0);
    page.field("pubsub_channels", channels.name_count(Topic::Channel));
    page.field("pubsub_patterns", channels.name_count(Topic::Pattern));
    page.field("pubsubshard_channels", channels.name_count(Topic::Shard));
    let tracking = call.node.tracking.counts();
    page.field("tracking_total_keys", tracking.keys);
    page.field("tracking_total_items", tracking.reads);
    page.field("tracking_total_prefixes", tracking.prefixes);
    page.field("total_error_replies", stats.error_replies.get());
    page.field("client_query_buffer_limit_disconnections", stats.input_limit_disconnections.get());
    page.field(
        "client_output_buffer_limit_disconnections",
        stats.output_limit_disconnections.get(),
    );
    let slow = || stats.used_commands().map(|row| &row.slow);
    let longest = slow().map(|calls| calls.longest_micros.get()).max().unwrap_or(0);
    page.field("slowlog_commands_count", slow().map(|calls| calls.count.get()).sum::<u64>());
    page.field("slowlog_commands_time_ms_max", milliseconds(longest));
    page.field(
        "slowlog_commands_time_ms_sum",
        milliseconds(slow().map(|calls| calls.micros.get()).sum()),
    );
    for (reason, count) in Reason::ALL.into_iter().zip(&stats.denials) {
        page.field(format_args!("acl_access_denied_{}", reason.names().1), count.get());
    }
    page.field("script_runs_plan", stats.script_runs_plan.get());
    page.field("script_runs_vm", stats.script_runs_vm.get());
}

/// The replica is a model with no stream behind it, so every offset is 0.
fn replication(call: &mut Call, page: &mut Page) {
    let host = call.session.host();
    match call.node.topology() {
        Topology::Sentinel(group) if call.session.role == ListenerRole::Replica => {
            let (host, port) = group.address(ListenerRole::Master, &host);
            page.field("role", "slave");
            page.field("master_host", host);
            page.field("master_port", port);
            page.field("master_link_status", if group.is_up.load(SeqCst) { "up" } else { "down" });
            page.field("slave_read_only", 1);
            page.field("connected_slaves", 0);
        }
        Topology::Sentinel(group) => {
            let (host, port) = group.address(ListenerRole::Replica, &host);
            let lag = u8::from(group.is_lagging.load(SeqCst));
            page.field("role", "master");
            page.field("connected_slaves", 1);
            page.field(
                "slave0",
                format_args!("ip={host},port={port},state=online,offset=0,lag={lag}"),
            );
        }
        _ => {
            page.field("role", "master");
            page.field("connected_slaves", 0);
        }
    }
    page.field("master_replid", &call.node.run_id);
    page.field("master_repl_offset", 0);
}

fn commandstats(call: &mut Call, page: &mut Page) {
    for row in table::all_rows() {
        let stats = call.node.stats.command(row.id);
        let (calls, rejected, failed) =
            (stats.calls.get(), stats.rejected.get(), stats.failed.get());
        let (each, all) = (stats.micros_per_call(), stats.micros_per_call() * calls as f64);
        let slow = match stats.slow.count.get() {
            0 => String::new(),
            count => format!(
                ",slowlog_count={count},slowlog_time_ms_sum={},slowlog_time_ms_max={}",
                milliseconds(stats.slow.micros.get()),
                milliseconds(stats.slow.longest_micros.get()),
            ),
        };
        if calls + rejected > 0 {
            page.field(
                format_args!("cmdstat_{}", row.name),
                format_args!("calls={calls},usec={all:.0},usec_per_call={each:.2},rejected_calls={rejected},failed_calls={failed}{slow}"),
            );
        }
    }
}

fn errorstats(call: &mut Call, page: &mut Page) {
    for (code, count) in call.node.stats.error_codes() {
        page.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

/// `avg_ttl` is 0, which in Redis means "no estimate"; parsers insist on the field.
fn keyspace(call: &mut Call, page: &mut Page) {
    for db in 0..call.keys.db_end() {
        let totals = call.keys.in_db(db, |keys| keys.totals());
        if totals.keys > 0 {
            let (keys, leases, hashes) = (totals.keys, totals.leases, totals.leased_hashes);
            page.field(
                format_args!("db{db}"),
                format_args!("keys={keys},expires={leases},avg_ttl=0,subexpiry={hashes}"),
            );
        }
    }
}

fn sentinel(call: &mut Call, page: &mut Page) {
    let Topology::Sentinel(group) = call.node.topology() else { return };
    let (name, status) =
        (&group.master_name, if group.is_up.load(SeqCst) { "ok" } else { "odown" });
    let (host, port) = group.address(ListenerRole::Master, &call.session.host());
    let sentinels = group.sentinels.len();
    page.field("sentinel_masters", 1);
    page.field(
        "master0",
        format_args!(
            "name={name},status={status},address={host}:{port},slaves=1,sentinels={sentinels}"
        ),
    );
}

/// Under Sentinel each port stands for a process of its own, with the id that Sentinels give for it.
fn run_id<'a>(call: &Call<'a, '_>) -> &'a str {
    match (call.node.topology(), call.session.role) {
        (Topology::Sentinel(group), role @ (ListenerRole::Master | ListenerRole::Replica)) => {
            group.run_id(role)
        }
        (Topology::Sentinel(group), _) => {
            group.sentinel_id(call.session.port()).unwrap_or(&call.node.run_id)
        }
        _ => &call.node.run_id,
    }
}
