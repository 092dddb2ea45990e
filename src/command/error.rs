//! Why a command was refused, in Redis's words.

use std::borrow::Cow;

use crate::node::running::RunningScripts;
use crate::store::WrongType;

/// A handler writes one reply and returns `Ok`, or changes nothing and returns the error.
pub type CommandResult = Result<(), Error>;

/// The text of an error reply, its code first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

/// How much of a client's own words an error repeats.
pub const QUOTED_BYTES_MAX: usize = 128;

impl Error {
    pub const SYNTAX: Self = Self::new("ERR syntax error");
    pub const NOT_INTEGER: Self = Self::new("ERR value is not an integer or out of range");
    pub const NOT_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub const NO_SUCH_KEY: Self = Self::new("ERR no such key");
    pub const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const OUT_OF_MEMORY: Self =
        Self::new("OOM command not allowed when used memory > 'maxmemory'.");
    pub const READ_ONLY: Self = Self::new("READONLY You can't write against a read only replica.");
    const BUSY_IN_SCRIPT: Self = Self::new(
        "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.",
    );

    const BUSY_IN_FUNCTION: Self = Self::new(
        "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.",
    );

    /// It names the command that would kill what is running.
    #[cold]
    pub fn busy(running: &RunningScripts) -> Self {
        if running.function().is_some() { Self::BUSY_IN_FUNCTION } else { Self::BUSY_IN_SCRIPT }
    }

    pub const fn new(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// Around a client's own word, which is cut short if need be.
    pub fn quoting(before: &str, word: &[u8], after: &str) -> Self {
        [before.as_bytes(), cut(word, QUOTED_BYTES_MAX), after.as_bytes()].concat().into()
    }

    /// For a person: without the `ERR`, and with nothing that a terminal would act on.
    pub fn message(&self) -> String {
        let text = String::from_utf8_lossy(self.0.strip_prefix(b"ERR ").unwrap_or(&self.0));
        text.chars()
            .map(|letter| {
                if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() }
            })
            .collect()
    }

    pub fn arity(command: &str) -> Self {
        format!("ERR wrong number of arguments for '{command}' command").into()
    }

    pub fn bad_expiry(command: &str) -> Self {
        format!("ERR invalid expire time in '{command}' command").into()
    }

    pub fn unsupported(what: &str) -> Self {
        format!("ERR {what} is not supported by lockyard").into()
    }

    /// For a subcommand that exists, given words that it cannot use.
    pub fn subcommand_syntax(args: &[&[u8]]) -> Self {
        let help = format!("'. Try {} HELP.", args[0].to_ascii_uppercase().escape_ascii());
        Self::quoting("ERR unknown subcommand or wrong number of arguments for '", args[1], &help)
    }
}

/// As C's `%.*s`, which Redis uses: at most `most` bytes, and none from a NUL on.
pub fn cut(word: &[u8], most: usize) -> &[u8] {
    let word = &word[..word.len().min(most)];
    &word[..memchr::memchr(0, word).unwrap_or(word.len())]
}

impl AsRef<[u8]> for Error {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Error {
    fn from(text: Vec<u8>) -> Self {
        Self(Cow::Owned(text))
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}
