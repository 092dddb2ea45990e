//! The rest of Redis's directives, with its names, bounds and defaults. None changes anything here.

use super::directive::Access::{AtStart, FileOnly, Hidden, Protected};
use super::directive::Values::Words;
use super::directive::{Directive, Effect};
use super::syntax::Form::{
    self, Anything, Flag, Memory, MemoryOrPercent, Number, OneOf, SavePoints,
};
use super::syntax::{INT_MAX, LONG_MAX};

const NO_DISK: &str = "lockyard keeps nothing on disk";
const NO_REPLICATION: &str = "lockyard does not replicate to or from other servers";
const NO_EVICTION: &str = "nothing is ever evicted";
const NO_RENAMING: &str =
    "lockyard cannot rename commands, and to ignore this would leave one open";

const EVICTION_POLICIES: Form = OneOf(
    "volatile-lru volatile-lfu volatile-random volatile-ttl volatile-lrm \
    allkeys-lru allkeys-lfu allkeys-random allkeys-lrm noeviction",
);

const fn inert(name: &'static str, form: Form, default: &'static str) -> Directive {
    Directive::new(name, "", Effect::Nothing { form, default, lack: None })
}

const fn lacking(
    name: &'static str,
    form: Form,
    default: &'static str,
    lack: &'static str,
) -> Directive {
    Directive::new(name, "", Effect::Nothing { form, default, lack: Some(lack) })
}

const fn refused(name: &'static str, reason: &'static str) -> Directive {
    Directive::new(name, "", Effect::Refused(reason))
}

pub static DIRECTIVES: &[Directive] = &[
    refused("rename-command", NO_RENAMING).takes(Words),
    lacking("loadmodule", Anything, "", "lockyard loads no modules").takes(Words).access(FileOnly),
    lacking("appendonly", Flag, "no", NO_DISK),
    lacking("latency-monitor-threshold", Number(0, LONG_MAX), "0", "there is no latency monitor"),
    lacking("maxmemory-clients", MemoryOrPercent, "0", NO_EVICTION),
    lacking("maxmemory-policy", EVICTION_POLICIES, "noeviction", NO_EVICTION),
    lacking("min-replicas-to-write", Number(0, INT_MAX), "0", NO_REPLICATION)
        .aliases(&["min-slaves-to-write"]),
    lacking("replicaof", Anything, "", NO_REPLICATION)
        .aliases(&["slaveof"])
        .takes(Words)
        .access(AtStart),
    lacking("save", SavePoints, "", NO_DISK).takes(Words),
    lacking(
        "supervised",
        OneOf("upstart systemd auto no"),
        "no",
        "no supervisor is told when lockyard is ready",
    )
    .access(AtStart),
    lacking("syslog-enabled", Flag, "no", "the log goes to standard error or the logfile")
        .access(AtStart),
    lacking("tls-ciphers", Anything, "", "TLS 1.2 always offers ECDHE with AES-GCM or ChaCha20"),
    lacking("tls-key-file-pass", Anything, "", "the key file must not be encrypted"),
    inert("active-defrag-cycle-max", Number(1, 99), "25"),
    inert("active-defrag-cycle-min", Number(1, 99), "1"),
    inert("active-defrag-ignore-bytes", Memory(1), "104857600"),
    inert("active-defrag-max-scan-fields", Number(1, LONG_MAX), "1000"),
    inert("active-defrag-threshold-lower", Number(0, 1000), "10"),
    inert("active-defrag-threshold-upper", Number(0, 1000), "100"),
    inert("active-expire-effort", Number(1, 10), "1"),
    inert("activedefrag", Flag, "no"),
    inert("activerehashing", Flag, "yes"),
    inert("always-show-logo", Flag, "no").access(AtStart),
    inert("aof-load-corrupt-tail-max-size", Number(0, LONG_MAX), "0"),
    inert("aof-load-truncated", Flag, "yes"),
    inert("aof-rewrite-cpulist", Anything, "").aliases(&["aof_rewrite_cpulist"]).access(AtStart),
    inert("aof-rewrite-incremental-fsync", Flag, "yes"),
    inert("aof-timestamp-enabled", Flag, "no"),
    inert("aof-use-rdb-preamble", Flag, "yes"),
    inert("appenddirname", Anything, "appendonlydir").access(AtStart),
    inert("appendfilename", Anything, "appendonly.aof").access(AtStart),
    inert("appendfsync", OneOf("everysec always no"), "everysec"),
    inert("array-slice-size", Number(256, 65536), "4096"),
    inert("array-sparse-kmax", Number(0, 256), "10"),
    inert("array-sparse-kmin", Number(0, 256), "5"),
    inert("auto-aof-rewrite-min-size", Memory(0), "67108864"),
    inert("auto-aof-rewrite-percentage", Number(0, INT_MAX), "100"),
    inert("bgsave-cpulist", Anything, "").aliases(&["bgsave_cpulist"]).access(AtStart),
    inert("bind-source-addr", Anything, ""),
    inert("bio-cpulist", Anything, "").aliases(&["bio_cpulist"]).access(AtStart),
    inert("cluster-allow-pubsubshard-when-down", Flag, "yes"),
    inert("cluster-allow-reads-when-down", Flag, "no"),
    inert("cluster-allow-replica-migration", Flag, "yes"),
    inert("cluster-announce-human-nodename", Anything, ""),
    inert("cluster-compatibility-sample-ratio", Number(0, 100), "0"),
    inert("cluster-config-file", Anything, "nodes.conf").access(AtStart),
    inert("cluster-link-sendbuf-limit", Memory(0), "0"),
    inert("cluster-migration-barrier", Number(0, INT_MAX), "1"),
    inert("cluster-node-timeout", Number(0, LONG_MAX), "15000"),
    inert("cluster-port", Number(0, 65535), "0").access(AtStart),
    inert("cluster-replica-no-failover", Flag, "no").aliases(&["cluster-slave-no-failover"]),
    inert("cluster-replica-validity-factor", Number(0, INT_MAX), "10")
        .aliases(&["cluster-slave-validity-factor"]),
    inert("cluster-require-full-coverage", Flag, "yes"),
    inert("cluster-slot-migration-handoff-max-lag-bytes", Memory(0), "1048576"),
    inert("cluster-slot-migration-write-pause-timeout", Number(0, LONG_MAX), "10000"),
    inert("cluster-slot-stats-enabled", OneOf("no yes cpu net mem"), "no").takes(Words),
    inert("crash-log-enabled", Flag, "yes"),
    inert("crash-memcheck-enabled", Flag, "yes"),
    inert("dbfilename", Anything, "dump.rdb").access(Protected),
    inert("disable-thp", Flag, "yes").access(AtStart),
    inert("dynamic-hz", Flag, "yes"),
    inert("enable-debug-command", OneOf("no yes local"), "no").access(AtStart),
    inert("enable-module-command", OneOf("no yes local"), "no").access(AtStart),
    inert("enable-protected-configs", OneOf("no yes local"), "no").access(AtStart),
    inert("hash-max-listpack-entries", Number(0, LONG_MAX), "512")
        .aliases(&["hash-max-ziplist-entries"]),
    inert("hash-max-listpack-value", Memory(0), "64").aliases(&["hash-max-ziplist-value"]),
    inert("hide-user-data-from-log", Flag, "no"),
    inert("hz", Number(0, INT_MAX), "1"),
    inert("ignore-warnings", Anything, ""),
    inert("io-threads", Number(1, 128), "1").access(AtStart),
    inert("jemalloc-bg-thread", Flag, "yes"),
    inert("key-memory-histograms", Flag, "no"),
    inert("latency-tracking", Flag, "yes"),
    inert("latency-tracking-info-percentiles", Anything, "50 99 99.9").takes(Words),
    inert("lazyfree-lazy-eviction", Flag, "no"),
    inert("lazyfree-lazy-expire", Flag, "no"),
    inert("lazyfree-lazy-server-del", Flag, "no"),
    inert("lazyfree-lazy-user-del", Flag, "no"),
    inert("lazyfree-lazy-user-flush", Flag, "no"),
    inert("list-compress-depth", Number(0, INT_MAX), "0"),
    inert("list-max-listpack-size", Number(-INT_MAX - 1, INT_MAX), "-2")
        .aliases(&["list-max-ziplist-size"]),
    inert("locale-collate", Anything, ""),
    inert("lookahead", Number(1, INT_MAX), "16"),
    inert("masterauth", Anything, ""),
    inert("masteruser", Anything, ""),
    inert("max-new-connections-per-cycle", Number(1, 1000), "10"),
    inert("max-new-tls-connections-per-cycle", Number(1, 1000), "1"),
    inert("maxmemory-eviction-tenacity", Number(0, 100), "10"),
    inert("maxmemory-samples", Number(1, 64), "5"),
    inert("min-replicas-max-lag", Number(0, INT_MAX), "10").aliases(&["min-slaves-max-lag"]),
    inert("no-appendfsync-on-rewrite", Flag, "no"),
    inert("oom-score-adj", OneOf("no yes relative absolute"), "no"),
    inert("oom-score-adj-values", Anything, "0 200 800").takes(Words),
    inert("proc-title-template", Anything, "{title} {listen-addr} {server-mode}"),
    inert("propagation-error-behavior", OneOf("ignore panic panic-on-replicas"), "ignore"),
    inert("rdb-del-sync-files", Flag, "no"),
    inert("rdb-save-incremental-fsync", Flag, "yes"),
    inert("rdbchecksum", Flag, "yes").access(AtStart),
    inert("rdbcompression", Flag, "yes"),
    inert("repl-backlog-size", Memory(1), "1048576"),
    inert("repl-backlog-ttl", Number(0, LONG_MAX), "3600"),
    inert("repl-disable-tcp-nodelay", Flag, "no"),
    inert("repl-diskless-load", OneOf("disabled on-empty-db swapdb flushdb"), "disabled"),
    inert("repl-diskless-sync", Flag, "yes"),
    inert("repl-diskless-sync-delay", Number(0, INT_MAX), "5"),
    inert("repl-diskless-sync-max-replicas", Number(0, INT_MAX), "0"),
    inert("repl-ping-replica-period", Number(1, INT_MAX), "10")
        .aliases(&["repl-ping-slave-period"]),
    inert("repl-timeout", Number(1, INT_MAX), "60"),
    inert("replica-announced", Flag, "yes"),
    inert("replica-full-sync-buffer-limit", Memory(0), "0"),
    inert("replica-ignore-disk-write-errors", Flag, "no"),
    inert("replica-ignore-maxmemory", Flag, "yes").aliases(&["slave-ignore-maxmemory"]),
    inert("replica-lazy-flush", Flag, "no").aliases(&["slave-lazy-flush"]),
    inert("replica-priority", Number(0, INT_MAX), "100").aliases(&["slave-priority"]),
    inert("replica-read-only", Flag, "yes").aliases(&["slave-read-only"]),
    inert("replica-serve-stale-data", Flag, "yes").aliases(&["slave-serve-stale-data"]),
    inert("sanitize-dump-payload", OneOf("no yes clients"), "no"),
    inert("server-cpulist", Anything, "").aliases(&["server_cpulist"]).access(AtStart),
    inert("set-max-intset-entries", Number(0, LONG_MAX), "512"),
    inert("set-max-listpack-entries", Number(0, LONG_MAX), "128"),
    inert("set-max-listpack-value", Number(0, LONG_MAX), "64"),
    inert("set-proc-title", Flag, "yes").access(AtStart),
    inert("shutdown-on-sigint", OneOf("default save nosave now force"), "nosave now").takes(Words),
    inert("shutdown-on-sigterm", OneOf("default save nosave now force"), "default").takes(Words),
    inert("shutdown-timeout", Number(0, INT_MAX), "10"),
    inert("socket-mark-id", Number(0, LONG_MAX), "0").access(AtStart),
    inert("stop-writes-on-bgsave-error", Flag, "yes"),
    inert("syslog-facility", Anything, "local0").access(AtStart),
    inert("syslog-ident", Anything, "redis").access(AtStart),
    inert("tls-client-cert-file", Anything, ""),
    inert("tls-client-key-file", Anything, ""),
    inert("tls-client-key-file-pass", Anything, ""),
    inert("tls-cluster", Flag, "no"),
    inert("tls-dh-params-file", Anything, ""),
    inert("tls-replication", Flag, "no"),
    inert("tls-session-cache-timeout", Number(0, INT_MAX), "300"),
    inert("vset-force-single-threaded-execution", Flag, "no"),
    inert("zset-max-listpack-entries", Number(0, LONG_MAX), "128")
        .aliases(&["zset-max-ziplist-entries"]),
    inert("zset-max-listpack-value", Memory(0), "64").aliases(&["zset-max-ziplist-value"]),
    // For debugging Redis.
    inert("aof-disable-auto-gc", Flag, "no").access(Hidden),
    inert("cluster-ping-interval", Number(0, LONG_MAX), "0").access(Hidden),
    inert("cluster-slot-migration-max-archived-tasks", Number(1, INT_MAX), "32").access(Hidden),
    inert("cluster-slot-migration-sync-buffer-drain-timeout", Number(0, LONG_MAX), "60000")
        .access(Hidden),
    inert("key-load-delay", Number(-INT_MAX - 1, INT_MAX), "0").access(Hidden),
    inert("lazyexpire-nested-arbitrary-keys", Flag, "yes").access(Hidden),
    inert("loading-process-events-interval-bytes", Number(1024, INT_MAX), "524288").access(Hidden),
    inert("lua-enable-deprecated-api", Flag, "no").access(Hidden),
    inert("prefetch-batch-max-size", Number(0, 128), "16").access(Hidden),
    inert("rdb-key-save-delay", Number(-INT_MAX - 1, INT_MAX), "0").access(Hidden),
    inert("repl-rdb-channel", Flag, "yes").access(Hidden),
    inert("use-exit-on-panic", Flag, "no").access(Hidden),
    inert("watchdog-period", Number(0, INT_MAX), "0").access(Hidden),
    // Gone from Redis, which still lets old files name them.
    inert("io-threads-do-reads", Anything, "").access(FileOnly),
    inert("list-max-ziplist-entries", Anything, "").access(FileOnly),
    inert("list-max-ziplist-value", Anything, "").access(FileOnly),
    inert("lua-replicate-commands", Anything, "").access(FileOnly),
];
