//! The words that say what a key or a value is.

/// Keys with these are taken once and left, though they are set as a lock is.
pub const ONE_SHOT_STEMS: &[&str] =
    &["dedup", "idemp", "throttl", "ratelimit", "cooldown", "debounc", "duplicate", "lockout"];
pub const ONE_SHOT: &[&str] = &["seen", "once", "nonce", "processed", "sent", "idem", "dup"];
/// Keys that serve a lock and are not one.
pub const HELPER: &[&str] = &["signal", "marker", "fence", "fencing", "latch", "waiters"];
/// What a lock may be named after (`lock:cache`), but without a lock's word is mostly data.
#[rustfmt::skip]
pub const DATA: &[&str] = &[
    "cache", "cached", "memo", "rate", "limit", "limiter", "rl", "quota", "status", "config",
    "count", "counter", "seq", "sequence", "version", "stats", "meta", "info", "data", "result",
    "owner", "holder", "queue", "wait", "waiter", "waiting", "timeout", "done", "flag", "released",
    "heartbeat", "sms", "email", "mail", "notify", "notification", "alert", "event", "message",
    "msg", "webhook", "generation", "epoch", "acquired", "since", "timestamp", "ts", "expires",
    "permits", "username", "url", "board", "exists", "health", "healthcheck", "healthz", "probe",
    "reply", "response", "tmp", "temp", "qr", "download", "upload",
];
/// Data that is random, and is compared and deleted just as a lock's token is.
#[rustfmt::skip]
pub const CREDENTIAL: &[&str] = &[
    "session", "sess", "token", "otp", "code", "captcha", "csrf", "state", "verify", "reset",
    "oauth", "pkce", "magiclink", "link", "invite", "ticket", "challenge", "verification", "confirm",
];
/// Beside these, a "lock" mostly keeps a person out of an account.
#[rustfmt::skip]
pub const SIGN_IN: &[&str] = &[
    "login", "logon", "signin", "auth", "password", "passwd", "pwd", "pin", "otp", "mfa", "attempt",
    "attempts", "fail", "failed", "failure", "failures", "brute", "bruteforce", "ban",
];
/// Keys that keep a job or a request unique for a time. Some are released, and the rest expire.
pub const UNIQUENESS: &[&str] = &["unique", "uniq", "uniqueness", "repeat", "resubmit"];
pub const LEADER: &[&str] = &["leader", "leadership"];
pub const PLAIN_LOCK: &[&str] = &["lock", "locks", "locking", "redlock", "mutex", "lck"];
/// Beside a word for data, these are in doubt: `cache:team:leader`, `semaphore:limit`.
pub const WEAK_LOCK: &[&str] = &["lease", "leases", "leader", "semaphore"];
/// Words with `lock` in them that have nothing to do with one.
#[rustfmt::skip]
pub const FALSE_FRIENDS: &[&str] = &[
    "block", "unblock", "adblock", "roadblock", "clock", "wallclock", "unlock", "locker",
    "lockyard", "sherlock", "warlock", "hemlock", "geoblock", "ipblock", "locked", "padlock",
    "gridlock", "wedlock", "hillock", "bullock", "pollock", "whitlock", "matlock", "shylock",
    "lockhart", "lockwood", "lockheed", "locksmith", "lockdown", "locket",
];
/// Values that name no one.
#[rustfmt::skip]
pub const CONSTANT: &[&str] = &[
    "lock", "locked", "locking", "is", "true", "yes", "y", "ok", "on", "x", "xx", "xxx", "v", "val",
    "value", "token", "held", "busy", "taken", "acquired", "running", "processing", "my", "the",
    "any", "some", "default", "constant", "fixed", "static", "dummy",
];
/// Fields of a hash whose value names the holder.
pub const OWNER_FIELDS: &[&str] =
    &["owner", "holder", "token", "thread", "locked", "client", "instance", "uuid"];
pub const TIME_FIELD_ENDINGS: &[&str] = &["at", "time", "ts", "timestamp", "updated", "modified"];
/// Keys that a lock's own method sets beside it.
pub const LOCK_PART: &[&str] = &["owner", "holder", "info", "meta", "since", "exists", "version"];

/// In a method's name, these say that something is taken.
pub const TAKE_VERBS: &[&str] = &["acquire", "obtain"];
/// And these do, before a lock's word: `getLock`, `tryLockOrder`.
pub const WEAK_TAKE_VERBS: &[&str] = &["try", "get", "take", "grab", "claim", "attempt", "do"];
/// These add nothing to what a method does: `lockInterruptibly`, `LockContext`.
#[rustfmt::skip]
pub const METHOD_MANNERS: &[&str] = &[
    "async", "sync", "context", "ctx", "interruptibly", "inner", "internal", "once", "redis",
    "distributed", "with", "lease", "ttl", "try", "do", "blocking", "wait", "waiting", "timed",
    "timeout", "retry",
];
/// With a lock's word, these say that a method runs the work that it is given.
pub const WRAPPING: &[&str] = &["with", "using", "run", "execute", "under", "in", "exclusive"];
/// A take with one of these does not wait, unless it has one of the next too.
pub const TRY: &[&str] = &["try", "attempt", "once", "obtain"];
pub const RENEWING: &[&str] = &["extend", "renew", "refresh", "prolong", "touch", "heartbeat"];
pub const DELETING: &[&str] = &["del", "delete", "unlink"];
pub const WAITING: &[&str] = &["blocking", "wait", "waiting", "timed", "timeout", "retry"];
/// What a class or a method with one of these acquires or locks is no lock.
#[rustfmt::skip]
pub const NO_LOCK_METHOD: &[&str] = &[
    "rate", "limit", "limiter", "limiting", "bucket", "quota", "permit", "permits", "semaphore",
    "pool", "slot", "token", "window", "account", "user", "login", "seat", "ticket", "id",
];
/// Methods that only pass a command on, so that their caller says what it is for.
#[rustfmt::skip]
pub const COMMAND_WRAPPER: &[&str] = &[
    "set", "put", "add", "nx", "setnx", "ex", "if", "absent", "not", "exist", "exists", "eval",
    "execute", "script", "async",
];
/// A test's helpers start with these: `seedStock`, `given_a_rival`.
pub const STAGING: &[&str] = &["seed", "given", "arrange", "simulate", "plant", "fake"];
/// A value with one of these says that some work was given up.
#[rustfmt::skip]
pub const STOPPED: &[&str] = &[
    "abort", "aborted", "abandoned", "cancel", "canceled", "cancelled", "error", "errored", "expired",
    "fail", "failed", "failure", "interrupted", "lost", "preempted", "requeued", "retry", "stopped",
    "superseded", "timeout",
];
pub const TEST: &[&str] = &["test", "tests", "conftest"];
/// Keys with these record that something was tried, and may be written with or without the lock.
#[rustfmt::skip]
pub const BOOKKEEPING: &[&str] = &[
    "log", "logs", "audit", "trace", "history", "stat", "stats", "metric", "metrics", "hits", "calls",
    "requests", "attempt", "attempts", "tries", "last", "seen", "heartbeat",
];
pub const CACHE: &[&str] = &["cache", "cached", "caches", "memo"];
