//! The directives that do something here. Flags, the file, `CONFIG`, `--help` and
//! `docs/options.md` all come from these rows.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::announce::EndpointType;
use super::directive::Access::{AtStart, Protected, Unchanged};
use super::directive::Values::{Switch, Words};
use super::directive::{Directive, Effect};
use super::settings::{
    Config, ControlAccess, FailOn, LogLevel, MIB, STREAM_IDMP_MESSAGES_MAX, STREAM_IDMP_SECONDS_MAX,
};
use super::syntax::{
    Choice, EventLetters, INT_MAX, Integer, LONG_MAX, MILLISECONDS, Octal, Optional, Refusal,
    SECONDS, Size, Syntax, Text, Word, YesNo, parse_output_limits, print_output_limits,
};
use super::tls::ClientCertificates;

/// Each node has its own store and listeners. Redlock wants five.
const NODES_MAX: i64 = 128;
/// Each thread may hold a Lua VM.
const THREADS_MAX: i64 = 256;
/// A database's number is kept with every key, in 16 bits.
const DATABASES_MAX: i64 = 1 << 16;
const COUNT: Integer = Integer(0, LONG_MAX);
const PORT: Integer = Integer(0, u16::MAX as i64);

pub struct Section {
    pub title: &'static str,
    pub directives: &'static [Directive],
}

pub static SECTIONS: &[Section] = &[
    Section { title: "Listening", directives: LISTENING },
    Section { title: "Users", directives: USERS },
    Section { title: "TLS", directives: TLS },
    Section { title: "Data and scripts", directives: DATA },
    Section { title: "Limits", directives: LIMITS },
    Section { title: "Diagnostics", directives: DIAGNOSTICS },
    Section { title: "Nodes, time and faults", directives: YARD },
    Section { title: "Behind a port mapping", directives: ANNOUNCE },
    Section { title: "Audit", directives: AUDIT },
    Section { title: "Process", directives: PROCESS },
];

/// The effect of a directive that is one field of `Config`, in one syntax.
macro_rules! field {
    ($($field:ident).+, $syntax:expr) => {
        Effect::Works {
            parse: |config, words| $syntax.parse(words[0]).map(|value| config.$($field).+ = value),
            print: |config| $syntax.print(&config.$($field).+),
        }
    };
}

const LISTENING: &[Directive] = &[
    Directive::new("port", "N", field!(port, PORT))
        .help("The TCP port. 0 picks a free one, or beside a Unix socket or `tls-port` turns plain TCP off")
        .access(Unchanged),
    Directive::new("bind", "ADDRESS...", BIND)
        .help("Where to listen. `*` and `::*` are all; a leading `-` means \"if it exists\"")
        .takes(Words)
        .access(Unchanged),
    Directive::new("unixsocket", "PATH", field!(unix_socket, Optional(Text)))
        .help("Also listen on this Unix socket")
        .access(AtStart),
    Directive::new("unixsocketperm", "MODE", field!(unix_socket_mode, Octal))
        .help("The socket's permissions, in octal. 0 leaves them to the umask")
        .access(AtStart),
    Directive::new("tcp-backlog", "N", field!(tcp_backlog, Integer(0, INT_MAX)))
        .help("How many connections may wait to be accepted")
        .access(AtStart),
    Directive::new("requirepass", "PASSWORD", field!(password, Text))
        .help("Clients must send `AUTH` with this first"),
    Directive::new("protected-mode", "yes|no", field!(protected_mode, YesNo))
        .help("While there is no password, refuse clients from other machines"),
];

const BIND: Effect = Effect::Works {
    parse: |config, words| {
        if words.iter().any(|word| word.starts_with(b"#")) {
            return Err("no address starts with '#'".into());
        }
        config.bind = words.iter().map(|word| Word.parse(word)).collect::<Result<_, _>>()?;
        Ok(())
    },
    print: |config| config.bind.join(" ").into(),
};

const USERS: &[Directive] = &[
    Directive::new("user", "NAME RULE...", Effect::Adds(add_user))
        .help("Add a user, by the rules of `ACL SETUSER`")
        .takes(Words),
    Directive::new("aclfile", "PATH", field!(acl.file, Optional(Text)))
        .help("Read the users from this file of `user` lines, which `ACL SAVE` writes")
        .access(AtStart),
    Directive::new("acl-pubsub-default", "RULE", field!(acl.all_channels_by_default, CHANNELS))
        .help("What a new user starts with: `allchannels` or `resetchannels`"),
    Directive::new("acllog-max-len", "N", field!(acl.log_entries_max, COUNT))
        .help("How many entries `ACL LOG` keeps"),
];

const CHANNELS: Choice<bool> = Choice(&[("allchannels", true), ("resetchannels", false)]);

fn add_user(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    config.acl.users.push(words.iter().map(|word| word.to_vec()).collect());
    Ok(())
}

const TLS: &[Directive] = &[
    Directive::new("tls-port", "N", field!(tls.port, PORT))
        .help("A port for TLS, from which those of further nodes count up. 0 is none")
        .access(Unchanged),
    Directive::new("tls", "[yes|no]", field!(tls.replaces_tcp, YesNo))
        .help("Speak TLS in place of plain TCP on `port`, which may then be a free one")
        .takes(Switch)
        .access(AtStart),
    Directive::new("tls-cert-file", "PATH", field!(tls.certificate_file, Optional(Text)))
        .help("The server's certificate, then any intermediate ones, in PEM"),
    Directive::new("tls-key-file", "PATH", field!(tls.key_file, Optional(Text)))
        .help("Its private key, in PEM and not encrypted"),
    Directive::new("tls-auth-clients", "yes|no|optional", CLIENT_CERTIFICATES)
        .help("Whether a client must show a certificate"),
    Directive::new("tls-ca-cert-file", "PATH", field!(tls.ca_file, Optional(Text)))
        .help("The authorities that sign clients' certificates"),
    Directive::new("tls-ca-cert-dir", "PATH", field!(tls.ca_directory, Optional(Text)))
        .help("A folder of such files"),
    Directive::new("tls-auth-clients-user", "CN|off", CERTIFICATE_USER)
        .help("Log a client in as the user that its certificate's common name names"),
    Directive::new("tls-protocols", "VERSIONS", field!(tls.protocols, Text))
        .help("`TLSv1.2`, `TLSv1.3`, or both in quotes. Older ones are never spoken"),
    Directive::new("tls-ciphersuites", "NAMES", field!(tls.cipher_suites, Text))
        .help("The cipher suites of TLS 1.3 to offer, separated by colons"),
    Directive::new("tls-prefer-server-ciphers", "yes|no", field!(tls.prefers_own_ciphers, YesNo))
        .help("Choose a cipher suite in the server's order, and not the client's"),
    Directive::new("tls-session-caching", "yes|no", field!(tls.caches_sessions, YesNo))
        .help("Let clients resume their sessions"),
    Directive::new("tls-session-cache-size", "N", field!(tls.sessions_max, Integer(0, INT_MAX)))
        .help("How many sessions to keep, up to 65,536. 0 is that many"),
];

const CERTIFICATE_DEMANDS: Choice<ClientCertificates> = Choice(&[
    ("no", ClientCertificates::Ignored),
    ("yes", ClientCertificates::Required),
    ("optional", ClientCertificates::Optional),
]);
const CLIENT_CERTIFICATES: Effect = field!(tls.client_certificates, CERTIFICATE_DEMANDS);
const CERTIFICATE_USER: Effect =
    field!(tls.certificate_names_user, Choice(&[("CN", true), ("off", false)]));

const DATA: &[Directive] = &[
    Directive::new("databases", "N", field!(databases, Integer(1, DATABASES_MAX)))
        .help("How many databases `SELECT` can choose from, up to 65,536")
        .access(AtStart),
    Directive::new("notify-keyspace-events", "LETTERS", field!(keyspace_events, EventLetters))
        .help("Which changes to publish, in Redis's letters: `Ex` is expiries, `KEA` nearly all"),
    Directive::new("hll-sparse-max-bytes", "SIZE", field!(hll_sparse_bytes_max, Size(0)))
        .help("A HyperLogLog that would grow past this takes the dense form, of 12 KiB"),
    Directive::new("script-plans", "yes|no", field!(script_plans, YesNo))
        .help("Run simple scripts as compiled plans, without the Lua VM"),
    Directive::new(
        "stream-node-max-entries",
        "N",
        field!(stream_node_entries_max, Integer(0, i64::MAX)),
    )
    .help("Entries in a node of a stream. A trim with `~` removes whole nodes. 0 is no limit"),
    Directive::new("stream-node-max-bytes", "SIZE", field!(stream_node_bytes_max, Size(0)))
        .help("The size of such a node, counted as Redis does. 0 is no limit"),
    Directive::new(
        "stream-idmp-duration",
        "SECONDS",
        field!(stream_idmp_seconds, Integer(1, STREAM_IDMP_SECONDS_MAX)),
    )
    .help("How long a new stream remembers the message of an idempotent `XADD`"),
    Directive::new(
        "stream-idmp-maxsize",
        "N",
        field!(stream_idmp_messages, Integer(1, STREAM_IDMP_MESSAGES_MAX)),
    )
    .help("How many such messages it remembers for each producer"),
];

const LIMITS: &[Directive] = &[
    Directive::new("maxmemory", "SIZE", field!(max_memory_bytes, Size(0)))
        .help("Past this, writes that grow a node get `OOM`; nothing is evicted. 0 is no limit"),
    Directive::new("maxclients", "N", field!(max_clients, Integer(1, u32::MAX as i64)))
        .help("A node's further clients get an error and are closed"),
    Directive::new("proto-max-bulk-len", "SIZE", field!(argument_bytes_max, Size(MIB)))
        .help("A longer argument gets a protocol error, and its client is closed"),
    Directive::new("client-query-buffer-limit", "SIZE", field!(input_bytes_max, Size(MIB)))
        .help("A client with more input waiting is closed"),
    Directive::new("client-output-buffer-limit", "CLASS HARD SOFT SECONDS", OUTPUT_LIMITS)
        .help("Close a `normal` or `pubsub` client with HARD unread, or SOFT for SECONDS. 0 is off")
        .takes(Words),
    Directive::new("timeout", "SECONDS", field!(idle_timeout, SECONDS))
        .help("Close a client that is idle for this long. 0 is never"),
    Directive::new("tcp-keepalive", "SECONDS", field!(keepalive, SECONDS)).help(
        "Probe a new connection once it is silent this long, to find a dead peer. 0 is never",
    ),
    Directive::new("busy-reply-threshold", "MS", field!(busy_threshold, MILLISECONDS))
        .help("Once a script has run this long, others get `BUSY` and may send `SCRIPT KILL`")
        .aliases(&["lua-time-limit"]),
    Directive::new("script-memory-limit", "SIZE", field!(script_memory_bytes_max, Size(MIB)))
        .help("A script that takes its Lua VM past this ends with an error"),
    Directive::new("tracking-table-max-keys", "N", field!(tracked_keys_max, COUNT))
        .help("Past this many keys remembered for tracking, some are invalidated. 0 is no limit"),
    Directive::new("yards-max", "N", field!(yards_max, Integer(0, INT_MAX)))
        .help("With this many private yards open, `YARD.NEW` gets an error")
        .access(AtStart),
];

const OUTPUT_LIMITS: Effect =
    Effect::Works { parse: parse_output_limits, print: print_output_limits };

const DIAGNOSTICS: &[Directive] = &[
    Directive::new("slowlog-log-slower-than", "MICROSECONDS", SLOW_THRESHOLD)
        .help("`SLOWLOG` gets the commands that take this long. -1 is none"),
    Directive::new("slowlog-max-len", "N", field!(slow_log.entries_max, COUNT))
        .help("How many entries it keeps"),
    Directive::new("slowlog-entry-max-argc", "N", field!(slow_log.words_max, Integer(2, INT_MAX)))
        .help("How many words of a command it keeps"),
    Directive::new("slowlog-entry-max-string-len", "N", SLOW_WORD_BYTES)
        .help("How many bytes of a word it keeps"),
    Directive::new("lfu-log-factor", "N", field!(frequency.log_factor, Integer(0, INT_MAX)))
        .help("The higher, the more uses it takes to raise `OBJECT FREQ`"),
    Directive::new("lfu-decay-time", "MINUTES", FREQUENCY_DECAY)
        .help("`OBJECT FREQ` falls by one in this time. 0 is never"),
];

const SLOW_THRESHOLD: Effect = field!(slow_log.threshold_micros, Integer(-1, LONG_MAX));
const SLOW_WORD_BYTES: Effect = field!(slow_log.word_bytes_max, Integer(1, LONG_MAX));
const FREQUENCY_DECAY: Effect = field!(frequency.decay_minutes, Integer(0, INT_MAX));

const YARD: &[Directive] = &[
    Directive::new("nodes", "N", field!(nodes, Integer(1, NODES_MAX)))
        .help(
            "Independent nodes, up to 128. Their ports count up from `port`, or are all free ones",
        )
        .access(AtStart),
    Directive::new("cluster-enabled", "[yes|no]", field!(cluster, YesNo))
        .help("The nodes share the 16,384 slots and speak the Cluster protocol")
        .aliases(&["cluster"])
        .takes(Switch)
        .access(AtStart),
    Directive::new("sentinel", "NAME", field!(sentinel, Optional(Word)))
        .help("Serve master NAME, its replica on the next port, and three Sentinels after that")
        .access(AtStart),
    Directive::new("clock", "running|frozen", field!(clock_frozen, CLOCKS))
        .help("How the clock starts")
        .access(AtStart),
    Directive::new("fault", "RULE", Effect::Adds(add_fault))
        .help("Add a fault rule, in the words of `YARD.FAULT ADD`")
        .takes(Words),
    Directive::new("control", "local|yes|no", field!(control, CONTROLLERS))
        .help("Who may send `YARD.*`, always after `AUTH`: this machine, anyone, or nobody")
        .access(AtStart),
    Directive::new("control-port", "N", field!(control_port, Optional(PORT)))
        .help("A port for `YARD.*` that stays up while nodes are down. 0 picks a free one")
        .access(AtStart),
];

const CLOCKS: Choice<bool> = Choice(&[("running", false), ("frozen", true)]);
const CONTROLLERS: Choice<ControlAccess> = Choice(&[
    ("local", ControlAccess::Local),
    ("yes", ControlAccess::Anyone),
    ("no", ControlAccess::Nobody),
]);

fn add_fault(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    config.faults.push(words.iter().map(|word| word.to_vec()).collect());
    Ok(())
}

const ANNOUNCE: &[Directive] = &[
    Directive::new("cluster-announce-ip", "HOST", field!(announce.cluster.ip, Optional(Word)))
        .help("The address that clients are given for a cluster's nodes"),
    Directive::new("cluster-announce-port", "N", field!(announce.cluster.port, PORT))
        .help("The port that they are given for node 0. The others count up. 0 is the real one"),
    Directive::new("cluster-announce-tls-port", "N", field!(announce.cluster_tls_port, PORT))
        .help("The same for clients that come over TLS"),
    Directive::new("cluster-announce-bus-port", "N", field!(announce.cluster_bus_port, PORT))
        .help("The same for the bus port in `CLUSTER NODES`, on which nothing listens"),
    Directive::new(
        "cluster-announce-hostname",
        "NAME",
        field!(announce.cluster_hostname, Optional(Word)),
    )
    .help("A host name that they are given beside the address"),
    Directive::new(
        "cluster-preferred-endpoint-type",
        "TYPE",
        field!(announce.cluster_endpoint, ENDPOINT_TYPES),
    )
    .help("Which they are sent to: `ip`, `hostname`, or with `unknown-endpoint` neither"),
    Directive::new("replica-announce-ip", "HOST", field!(announce.replica.ip, Optional(Word)))
        .help("The address that Sentinels give for the master and its replica")
        .aliases(&["slave-announce-ip"]),
    Directive::new("replica-announce-port", "N", field!(announce.replica.port, PORT))
        .help("The port that they give for the first master. Its replica has the next")
        .aliases(&["slave-announce-port"]),
    Directive::new("sentinel-announce-ip", "HOST", field!(announce.sentinel.ip, Optional(Word)))
        .help("The address that Sentinels give for each other. Also `sentinel announce-ip`"),
    Directive::new("sentinel-announce-port", "N", field!(announce.sentinel.port, PORT))
        .help("The port that they give for the first Sentinel. Also `sentinel announce-port`"),
];

const ENDPOINT_TYPES: Choice<EndpointType> = Choice(&[
    ("ip", EndpointType::Ip),
    ("hostname", EndpointType::Hostname),
    ("unknown-endpoint", EndpointType::Unknown),
]);

const AUDIT: &[Directive] = &[
    Directive::new("audit", "[yes|no]", field!(audit.enabled, YesNo))
        .help("Watch for locking bugs. Each option below turns it on too")
        .takes(Switch)
        .access(AtStart),
    Directive::new("audit-keys", "GLOB", Effect::Adds(add_audit_keys))
        .help("Say that these keys are locks"),
    Directive::new("audit-guard", "LOCK=DATA", Effect::Adds(add_guard))
        .help("Say that this lock guards that data, as in `lock:stock:{sku}=stock:{sku}`"),
    Directive::new("audit-allow", "RULE[=GLOB]", Effect::Adds(add_allowance))
        .help("Accept a rule's findings, on all keys or on these"),
    Directive::new("audit-fail-on", "advice|hazard|violation|never", FAIL_ON)
        .help("The least finding that fails `lockyard run`")
        .access(AtStart),
    Directive::new("baseline", "FILE", BASELINE)
        .help("An earlier JSON report, whose findings fail nothing")
        .access(AtStart),
    Directive::new("report", "FILE", Effect::Adds(add_report)).help(
        "Write the audit as `.html`, `.json` or JUnit `.xml`. `{pid}` becomes the process id",
    ),
];

const SEVERITIES: Choice<FailOn> = Choice(&[
    ("advice", FailOn::Advice),
    ("hazard", FailOn::Hazard),
    ("violation", FailOn::Violation),
    ("never", FailOn::Never),
]);

const FAIL_ON: Effect = Effect::Works {
    parse: |config, words| {
        (config.audit.fail_on, config.audit.enabled) = (SEVERITIES.parse(words[0])?, true);
        Ok(())
    },
    print: |config| SEVERITIES.print(&config.audit.fail_on),
};

fn add_audit_keys(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    config.audit.keys.push(words[0].to_vec());
    config.audit.enabled = true;
    Ok(())
}

const BASELINE: Effect = Effect::Works {
    parse: |config, words| {
        (config.audit.baseline, config.audit.enabled) = (Optional(Text).parse(words[0])?, true);
        Ok(())
    },
    print: |config| Optional(Text).print(&config.audit.baseline),
};

fn add_guard(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    config.audit.guards.push(words[0].to_vec());
    config.audit.enabled = true;
    Ok(())
}

fn add_allowance(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    config.audit.allow.push(words[0].to_vec());
    config.audit.enabled = true;
    Ok(())
}

fn add_report(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    let name = words[0].replace("{pid}", std::process::id().to_string());
    config.audit.reports.push(Text.parse(&name)?);
    config.audit.enabled = true;
    Ok(())
}

const PROCESS: &[Directive] = &[
    Directive::new("threads", "N", field!(threads, Integer(0, THREADS_MAX)))
        .help("Worker threads, up to 256. 0 is one per core, up to a few")
        .access(AtStart),
    Directive::new("include", "FILE", Effect::Include)
        .help("Read this file here. Its path may be a pattern, such as `conf.d/*.conf`"),
    Directive::new("loglevel", "LEVEL", field!(log_level, LOG_LEVELS))
        .help("`debug`, `verbose`, `notice`, `warning` or `nothing`"),
    Directive::new("logfile", "PATH", field!(log_file, Optional(Text)))
        .help("Add the log to this file instead of standard error")
        .access(AtStart),
    Directive::new("pidfile", "PATH", field!(pid_file, Optional(Text)))
        .help("Keep the process id in this file while serving")
        .access(AtStart),
    Directive::new("dir", "PATH", DIRECTORY)
        .help("Where the relative paths of the other options start, but for `report`")
        .access(Protected),
    Directive::new("daemonize", "yes|no", field!(daemonize, YesNo))
        .help("Go to the background once every port listens")
        .access(AtStart),
];

/// Redis changes to each `dir` as it reads it, so a relative one starts from the one before.
const DIRECTORY: Effect = Effect::Works {
    parse: |config, words| {
        let path: Option<PathBuf> = Optional(Text).parse(words[0])?;
        let path = path.map(|path| std::path::absolute(config.in_directory(&path))).transpose();
        config.directory = path.map_err(|error| error.to_string())?;
        Ok(())
    },
    print: |config| Optional(Text).print(&config.directory),
};

const LOG_LEVELS: Choice<LogLevel> = Choice(&[
    ("debug", LogLevel::Debug),
    ("verbose", LogLevel::Verbose),
    ("notice", LogLevel::Notice),
    ("warning", LogLevel::Warning),
    ("nothing", LogLevel::Nothing),
]);
