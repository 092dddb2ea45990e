//! Every setting, with its default.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use super::announce::Announce;

use super::tls::{LoadedTls, TlsOptions};

pub const MIB: usize = 1024 * 1024;

/// Redis's bounds on what a stream remembers of idempotent messages.
pub const STREAM_IDMP_SECONDS_MAX: i64 = 86_400;
pub const STREAM_IDMP_MESSAGES_MAX: i64 = 10_000;

/// The Redis whose replies we give, and whose version clients see.
pub const REDIS_VERSION: &str = "8.8.0";

#[derive(Clone, Debug)]
pub struct Config {
    /// 0 picks a free port; with `unix_socket` it means no TCP.
    pub port: u16,
    /// Port 0 picks a free one even beside `unix_socket`.
    pub always_tcp: bool,
    /// As Redis spells them: `*`, `::*`, and a leading `-` for an address that may be missing.
    pub bind: Vec<String>,
    pub tcp_backlog: i32,
    pub unix_socket: Option<PathBuf>,
    /// 0 leaves the mode to the umask.
    pub unix_socket_mode: u32,
    pub tls: TlsOptions,
    pub loaded_tls: LoadedTls,
    pub protected_mode: bool,
    /// Empty for none.
    pub password: Vec<u8>,
    /// `AUTH password` passes where none is needed. A package cannot take it out of an application's code.
    pub ignores_needless_password: bool,
    pub acl: AclOptions,
    pub databases: usize,
    /// 0 for one per core, up to a few.
    pub threads: usize,

    /// 0 for no limit.
    pub max_memory_bytes: usize,
    pub max_clients: usize,
    pub argument_bytes_max: usize,
    pub hll_sparse_bytes_max: usize,
    pub input_bytes_max: usize,
    pub normal_output: OutputLimit,
    pub subscriber_output: OutputLimit,
    /// Only read back: no replica ever connects.
    pub replica_output: OutputLimit,
    /// Zero for never.
    pub idle_timeout: Duration,
    /// Zero for never.
    pub keepalive: Duration,
    pub keyspace_events: KeyspaceEvents,
    /// 0 for no limit.
    pub tracked_keys_max: usize,
    pub slow_log: SlowLogOptions,
    pub frequency: FrequencyOptions,

    /// 0 for no limit.
    pub stream_node_entries_max: usize,
    /// 0 for no limit.
    pub stream_node_bytes_max: usize,
    pub stream_idmp_seconds: i64,
    pub stream_idmp_messages: usize,

    /// How long a script runs before others are answered `BUSY`; zero for never.
    pub busy_threshold: Duration,
    pub script_memory_bytes_max: usize,
    /// Whether simple scripts run as compiled plans, without the VM.
    pub script_plans: bool,

    pub nodes: usize,
    pub cluster: bool,
    /// The master's name.
    pub sentinel: Option<String>,
    pub announce: Announce,
    pub clock_frozen: bool,
    /// Each in the words of `YARD.FAULT ADD`.
    pub faults: Vec<Vec<Vec<u8>>>,
    pub control: ControlAccess,
    pub control_port: Option<u16>,
    /// How many private yards `YARD.NEW` may have open at once.
    pub yards_max: usize,

    pub audit: AuditOptions,

    /// The file that was loaded first.
    pub file: Option<PathBuf>,
    /// What the relative paths of the socket, the log, the pid file and includes start from.
    pub directory: Option<PathBuf>,
    pub daemonize: bool,
    pub pid_file: Option<PathBuf>,
    /// `None` for standard error.
    pub log_file: Option<PathBuf>,
    pub log_level: LogLevel,
    pub log_filter: LogFilter,
    /// The values given to directives that change nothing here, for `CONFIG GET` and warnings.
    pub remembered: BTreeMap<&'static str, Vec<u8>>,
}

impl Config {
    /// The URL of a node, with the password if there is one.
    pub fn url(&self, address: std::net::SocketAddr) -> String {
        let password =
            percent_encoding::percent_encode(&self.password, percent_encoding::NON_ALPHANUMERIC);
        let scheme = self.url_scheme();
        if self.password.is_empty() {
            format!("{scheme}://{address}")
        } else {
            format!("{scheme}://:{password}@{address}")
        }
    }

    pub fn url_scheme(&self) -> &'static str {
        if self.is_tls_only() { "rediss" } else { "redis" }
    }

    /// Whether the nodes and Sentinels have no plain TCP port.
    pub fn is_tls_only(&self) -> bool {
        self.tls.replaces_tcp || (self.port == 0 && self.tls.port != 0)
    }

    /// The port from which those of the nodes and Sentinels count up; 0 for free ones.
    pub fn first_port(&self) -> u16 {
        if self.is_tls_only() && self.tls.port != 0 { self.tls.port } else { self.port }
    }

    /// The same for the TLS ports that nodes have beside their plain ones, if they do.
    pub fn first_extra_tls_port(&self) -> Option<u16> {
        (self.tls.port != 0 && !self.is_tls_only()).then_some(self.tls.port)
    }

    pub fn listens_on_tcp(&self) -> bool {
        !self.bind.is_empty()
            && (self.port != 0 || self.tls.is_on() || self.unix_socket.is_none() || self.always_tcp)
    }

    /// Whether keys keep how often they are used, in place of when. Nothing is evicted either way.
    pub fn counts_key_use(&self) -> bool {
        self.remembered.get("maxmemory-policy").is_some_and(|policy| policy.ends_with(b"-lfu"))
    }

    /// `path` as Redis would find it after changing to `dir`.
    pub fn in_directory(&self, path: &Path) -> PathBuf {
        self.directory.as_ref().map_or_else(|| path.into(), |directory| directory.join(path))
    }
}

#[derive(Clone, Debug)]
pub struct AclOptions {
    /// Each a name, and then its rules.
    pub users: Vec<Vec<Vec<u8>>>,
    pub file: Option<PathBuf>,
    pub all_channels_by_default: bool,
    pub log_entries_max: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct SlowLogOptions {
    /// Negative for no log.
    pub threshold_micros: i64,
    pub entries_max: usize,
    pub words_max: usize,
    pub word_bytes_max: usize,
}

/// How the counter of `OBJECT FREQ` rises and falls.
#[derive(Clone, Copy, Debug)]
pub struct FrequencyOptions {
    pub log_factor: u32,
    /// 0 for never.
    pub decay_minutes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Verbose,
    Notice,
    Warning,
    Nothing,
}

/// The log level in force. All copies of a `Config` share it, as all nodes share one log.
#[derive(Clone, Debug, Default)]
pub struct LogFilter(Arc<AtomicU8>);

impl LogFilter {
    pub fn set(&self, level: LogLevel) {
        self.0.store(level as u8, Ordering::Relaxed);
    }

    pub fn admits(&self, level: LogLevel) -> bool {
        level as u8 >= self.0.load(Ordering::Relaxed)
    }
}

/// How much unsent output a client may have. 0 turns a limit off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard_bytes: usize,
    pub soft_bytes: usize,
    pub soft_period: Duration,
}

/// Who may send `YARD.*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlAccess {
    Local,
    Anyone,
    Nobody,
}

#[derive(Clone, Debug, Default)]
pub struct AuditOptions {
    pub enabled: bool,
    pub keys: Vec<Vec<u8>>,
    /// Each `RULE` or `RULE=GLOB`.
    pub allow: Vec<Vec<u8>>,
    /// Each `LOCK=DATA`.
    pub guards: Vec<Vec<u8>>,
    pub baseline: Option<PathBuf>,
    pub fail_on: FailOn,
    pub reports: Vec<PathBuf>,
}

/// The least finding that fails `lockyard run`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FailOn {
    Advice,
    #[default]
    Hazard,
    Violation,
    Never,
}

bitflags::bitflags! {
    /// The letters of `notify-keyspace-events`: two kinds of channel, and classes of event.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KeyspaceEvents: u32 {
        const KEYSPACE = 1;
        const KEYEVENT = 1 << 1;
        const GENERIC = 1 << 2;
        const STRING = 1 << 3;
        const LIST = 1 << 4;
        const SET = 1 << 5;
        const HASH = 1 << 6;
        const ZSET = 1 << 7;
        const EXPIRED = 1 << 8;
        const KEY_MISS = 1 << 9;
        const NEW = 1 << 10;
        const OVERWRITTEN = 1 << 11;
        const TYPE_CHANGED = 1 << 12;
        const STREAM = 1 << 13;
        const SUBKEYSPACE = 1 << 17;
        const SUBKEYEVENT = 1 << 18;
        const SUBKEYSPACE_ITEM = 1 << 19;
        const SUBKEYSPACE_EVENT = 1 << 20;
        const SUBKEY_CHANNELS = 0b1111 << 17;
        // The rest are only read back: no such event happens here.
        const EVICTED = 1 << 14;
        const MODULE = 1 << 15;
        const ARRAY = 1 << 16;
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            port: 6379,
            always_tcp: false,
            bind: vec!["127.0.0.1".into(), "-::1".into()],
            tcp_backlog: 511,
            unix_socket: None,
            unix_socket_mode: 0,
            tls: TlsOptions::default(),
            loaded_tls: None,
            protected_mode: true,
            password: Vec::new(),
            ignores_needless_password: false,
            acl: AclOptions {
                users: Vec::new(),
                file: None,
                all_channels_by_default: false,
                log_entries_max: 128,
            },
            databases: 16,
            threads: 0,
            max_memory_bytes: 0,
            max_clients: 10_000,
            argument_bytes_max: 512 * MIB,
            hll_sparse_bytes_max: 3000,
            input_bytes_max: 1024 * MIB,
            normal_output: OutputLimit {
                hard_bytes: 128 * MIB,
                soft_bytes: 0,
                soft_period: Duration::ZERO,
            },
            subscriber_output: OutputLimit {
                hard_bytes: 32 * MIB,
                soft_bytes: 8 * MIB,
                soft_period: Duration::from_secs(60),
            },
            replica_output: OutputLimit {
                hard_bytes: 256 * MIB,
                soft_bytes: 64 * MIB,
                soft_period: Duration::from_secs(60),
            },
            idle_timeout: Duration::ZERO,
            keepalive: Duration::from_secs(300),
            keyspace_events: KeyspaceEvents::empty(),
            stream_node_entries_max: 100,
            stream_node_bytes_max: 4096,
            stream_idmp_seconds: 100,
            stream_idmp_messages: 100,
            tracked_keys_max: 1_000_000,
            slow_log: SlowLogOptions {
                threshold_micros: 10_000,
                entries_max: 128,
                words_max: 32,
                word_bytes_max: 128,
            },
            frequency: FrequencyOptions { log_factor: 10, decay_minutes: 1 },
            busy_threshold: Duration::from_secs(5),
            script_memory_bytes_max: 256 * MIB,
            script_plans: true,
            nodes: 1,
            cluster: false,
            sentinel: None,
            announce: Announce::default(),
            clock_frozen: false,
            faults: Vec::new(),
            control: ControlAccess::Local,
            control_port: None,
            yards_max: 256,
            audit: AuditOptions::default(),
            file: None,
            directory: None,
            daemonize: false,
            pid_file: None,
            log_file: None,
            log_level: LogLevel::Notice,
            log_filter: LogFilter::default(),
            remembered: BTreeMap::new(),
        }
    }
}
