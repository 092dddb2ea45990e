//! What dispatch must know of a command before it runs.

bitflags::bitflags! {
    /// Those up to `ALLOW_BUSY` are Redis's, and `COMMAND` shows them by name.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1;
        const READONLY = 1 << 1;
        /// Refused past `maxmemory`.
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        const SKIP_MONITOR = 1 << 7;
        const FAST = 1 << 8;
        const NO_AUTH = 1 << 9;
        const NO_MULTI = 1 << 10;
        const ALLOW_BUSY = 1 << 11;

        /// Needs the whole keyspace, whatever keys it names.
        const ALL_SHARDS = 1 << 16;
        /// Not a write, yet refused in a read-only script and held by `CLIENT PAUSE WRITE`.
        const MAY_WRITE = 1 << 17;
        /// Runs at once inside `MULTI`.
        const UNQUEUED = 1 << 18;
        /// Open to a RESP2 client that is subscribed.
        const WHILE_SUBSCRIBED = 1 << 19;
        /// Its first argument is a script's text.
        const SCRIPT_TEXT = 1 << 20;
        /// Its first argument is a script's SHA-1.
        const SCRIPT_SHA = 1 << 21;
        /// For the yard: no pause or fault rule touches it.
        const CONTROL = 1 << 22;
        const EXEC = 1 << 23;
        /// Any node of a cluster takes it, whatever slots its keys are in.
        const ANY_NODE = 1 << 24;

        /// Its first argument is a function's name.
        const FUNCTION_NAME = 1 << 27;
        /// Its first argument is a channel.
        const PUBLISHES = 1 << 28;
        /// Its arguments are channels.
        const SUBSCRIBES = 1 << 29;
        /// Those channels are patterns.
        const BY_PATTERN = 1 << 30;
        /// Takes constant time as a rule, though Redis does not call it `FAST`.
        const UNTIMED = 1 << 31;
    }
}

impl Flags {
    pub const NONE: Self = Self::empty();
    pub const READ_FAST: Self = Self::READONLY.union(Self::FAST);
    pub const WRITE_FAST: Self = Self::WRITE.union(Self::FAST);
    pub const GROW: Self = Self::WRITE.union(Self::DENYOOM);
    pub const GROW_FAST: Self = Self::GROW.union(Self::FAST);
    pub const EVAL: Self = Self::SCRIPT_TEXT.union(Self::SCRIPT_SHA);
    /// Any way to run Lua.
    pub const SCRIPT: Self = Self::EVAL.union(Self::FUNCTION_NAME);

    pub fn redis_flags(self) -> Self {
        Self::from_bits_truncate(self.bits() & (Self::ALL_SHARDS.bits() - 1))
    }
}
