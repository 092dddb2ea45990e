use std::time::Duration;

/// What a [`Fault`] does to the request that springs it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Ends the leases on the request's keys.
    Expire,
    /// Moves the clock on.
    Advance(Duration),
    /// Waits this long, in real time.
    Delay(Duration),
    /// Waits for [`resume_fault`](crate::Lockyard::resume_fault).
    Hold,
    /// Answers this error. `ERR` is put before a text that starts with no code.
    Error(String),
    /// Closes the connection.
    Disconnect,
}

/// A fault rule, for [`add_fault`](crate::Lockyard::add_fault). It fires once unless
/// [`times`](Self::times) says otherwise.
///
/// ```
/// use lockyard::{Action, Fault};
///
/// // The lock is taken, and the reply is lost.
/// let lost_reply = Fault::after("SET", Action::Disconnect).key("lock:*");
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is added"]
pub struct Fault {
    pub(super) words: Vec<Vec<u8>>,
}

/// Names a rule that has been added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FaultId(pub(super) u64);

impl Fault {
    /// Acts before the command runs. `command` is a name or `*`; `EVAL` covers `EVALSHA`.
    pub fn before(command: &str, action: Action) -> Self {
        Self::new("BEFORE", command, action)
    }

    /// Acts after the command has run, and before its reply is sent.
    pub fn after(command: &str, action: Action) -> Self {
        Self::new("AFTER", command, action)
    }

    /// Only requests with a key that matches.
    pub fn key(self, glob: impl AsRef<[u8]>) -> Self {
        self.with("KEY", glob)
    }

    /// Only scripts whose text matches.
    pub fn script(self, glob: impl AsRef<[u8]>) -> Self {
        self.with("SCRIPT", glob)
    }

    /// Only connections with this `CLIENT SETNAME`.
    pub fn client(self, name: impl AsRef<[u8]>) -> Self {
        self.with("CLIENT", name)
    }

    /// Only requests to this node.
    pub fn node(self, number: usize) -> Self {
        self.with("NODE", number.to_string())
    }

    /// Lets this many matching requests pass first.
    pub fn skip(self, requests: u64) -> Self {
        self.with("SKIP", requests.to_string())
    }

    /// Fires this many times; 0 means always.
    pub fn times(self, times: u64) -> Self {
        self.with("TIMES", times.to_string())
    }

    fn new(moment: &str, command: &str, action: Action) -> Self {
        let (action, operand) = match action {
            Action::Expire => ("EXPIRE", None),
            Action::Advance(span) => ("ADVANCE", Some(span.as_millis().to_string())),
            Action::Delay(span) => ("DELAY", Some(span.as_millis().to_string())),
            Action::Hold => ("HOLD", None),
            Action::Error(text) => ("ERROR", Some(text)),
            Action::Disconnect => ("DISCONNECT", None),
        };
        Self {
            words: [moment, command, action]
                .into_iter()
                .chain(operand.as_deref())
                .map(Vec::from)
                .collect(),
        }
    }

    fn with(mut self, option: &str, value: impl AsRef<[u8]>) -> Self {
        self.words.extend([option.into(), value.as_ref().into()]);
        self
    }
}
