//! The families of commands.

/// In the order of the manual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    String,
    Generic,
    Hash,
    List,
    Set,
    SortedSet,
    Stream,
    Bitmap,
    HyperLogLog,
    Geo,
    Scripting,
    Transactions,
    PubSub,
    Connection,
    Server,
    Cluster,
    Sentinel,
    Lock,
    Yard,
}

impl Group {
    /// As `COMMAND DOCS` gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Generic => "generic",
            Self::Hash => "hash",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "sorted-set",
            Self::Stream => "stream",
            Self::Bitmap => "bitmap",
            Self::HyperLogLog => "hyperloglog",
            Self::Geo => "geo",
            Self::Scripting => "scripting",
            Self::Transactions => "transactions",
            Self::PubSub => "pubsub",
            Self::Connection => "connection",
            Self::Server => "server",
            Self::Cluster => "cluster",
            Self::Sentinel => "sentinel",
            Self::Lock => "lock",
            Self::Yard => "yard",
        }
    }

    /// Its heading in the manual.
    #[cfg(test)]
    pub fn title(self) -> &'static str {
        match self {
            Self::String => "Strings",
            Self::Generic => "Keys and leases",
            Self::Hash => "Hashes",
            Self::List => "Lists",
            Self::Set => "Sets",
            Self::SortedSet => "Sorted sets",
            Self::Stream => "Streams",
            Self::Bitmap => "Bitmaps",
            Self::HyperLogLog => "HyperLogLogs",
            Self::Geo => "Geo indexes",
            Self::Scripting => "Scripts",
            Self::Transactions => "Transactions",
            Self::PubSub => "Pub/sub",
            Self::Connection => "Connections",
            Self::Server => "Server",
            Self::Cluster => "Cluster",
            Self::Sentinel => "Sentinel",
            Self::Lock => "Native locks",
            Self::Yard => "Control",
        }
    }
}
