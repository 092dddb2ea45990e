//! Who asked for a step, as far as a companion has said. With no companion, nothing is known.

use super::id::{CallId, Connection, ThreadId};
pub use crate::node::sender::Code;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    pub thread: Option<ThreadId>,
    /// One call from the test into the application. The test's own steps have none.
    pub call: Option<CallId>,
    pub code: Code,
    pub method: Method,
    /// Its line is in a file of tests. That is a helper's, unless the file holds the code under test too.
    pub is_in_test_file: bool,
    /// The test itself called a lock's take, so it is for the test to release it, and in time.
    pub is_tests_own_take: bool,
    /// The test itself called something like `withLock`, so the work under the lock is the test's.
    pub wraps_tests_work: bool,
    /// A method such as `extend` sent it.
    pub renews: bool,
    /// The test's body called the client's own `del` or the like, and no lock's release.
    pub is_plain_delete: bool,
}

/// What the names of the methods on the stack say that a step is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Other,
    /// A take that may or may not wait its turn.
    Take,
    /// A lock library's take, which waits.
    WaitingTake,
    /// A take that does not wait.
    Try,
}

impl Caller {
    #[inline]
    pub fn is_known(self) -> bool {
        self.thread.is_some() || self.code != Code::Unknown
    }

    /// The test's own body or its set-up, and not the application.
    #[inline]
    pub fn is_test(self) -> bool {
        matches!(self.code, Code::Setup | Code::Test)
    }

    pub fn is_application(self) -> bool {
        matches!(self.code, Code::Application | Code::Library)
    }

    pub fn is_surely_application(self) -> bool {
        self.code == Code::Application && !self.is_in_test_file
    }

    #[inline]
    pub fn takes_a_lock(self) -> bool {
        self.method != Method::Other
    }

    /// `None` where either thread is not known.
    #[inline]
    pub fn shares_thread(self, other: Self) -> Option<bool> {
        self.thread.zip(other.thread).map(|(ours, theirs)| ours == theirs)
    }

    /// Where either is not known, this is false and so is [`Self::is_other_thread`].
    #[inline]
    pub fn is_same_thread(self, other: Self) -> bool {
        self.thread.is_some() && self.thread == other.thread
    }

    #[inline]
    pub fn is_other_thread(self, other: Self) -> bool {
        self.shares_thread(other) == Some(false)
    }

    /// By threads where both are known, and else by connections.
    #[inline]
    pub fn is_same_sender(self, connection: Connection, other: (Self, Connection)) -> bool {
        self.shares_thread(other.0).unwrap_or(connection == other.1)
    }

    #[inline]
    pub fn is_same_call(self, other: Self) -> bool {
        self.call.is_some() && self.call == other.call
    }

    /// Of a take: whether the test decides when `later` comes, and with what token. It does if it
    /// takes the lock itself, or makes a call of its own for each of the two.
    #[inline]
    pub fn is_directed_by_test(self, later: Self) -> bool {
        self.is_tests_own_take || (self.is_same_thread(later) && self.is_other_call(later))
    }

    /// The test's own steps are of no call into the application.
    pub fn is_other_call(self, other: Self) -> bool {
        match (self.call, other.call) {
            (Some(ours), Some(theirs)) => ours != theirs,
            (Some(_), None) => other.is_test(),
            (None, Some(_)) => self.is_test(),
            (None, None) => false,
        }
    }
}
