//! What analysis knows about a register, and about the names that a script can reach.

use super::builtin::Builtin;
use super::op::Operand;
use super::value::Words;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    /// Always this operand, which is never a register.
    Known(Operand),
    /// One of `KEYS`, or nil.
    AnyKey,
    /// Anything that cannot lead to `redis.call`, nor to the tables `KEYS` and `ARGV`.
    Data,
    /// All the results of a call, as a list.
    Results {
        are_keys: bool,
    },
    Name(Name),
    /// A name on some paths only. Harmless in a dead register; reading it ends the analysis.
    Lost,
}

impl Fact {
    pub fn is_key(self) -> bool {
        matches!(self, Self::AnyKey | Self::Known(Operand::Given(Words::Keys, _) | Operand::NIL))
    }

    /// What holds where two paths meet.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Name(_) | Self::Lost, _) | (_, Self::Name(_) | Self::Lost) => Self::Lost,
            _ if self.is_key() && other.is_key() => Self::AnyKey,
            _ => Self::Data,
        }
    }
}

/// A global, or a field of one, that analysis follows. A script may copy it, index it or call it.
/// Any other use could hide a command or change `KEYS`, and so ends the analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Given(Words),
    Redis,
    Math,
    String,
    Table,
    Command,
    Function(Builtin),
    Ipairs,
    Pairs,
    /// What `ipairs` returns first.
    Iterator,
    /// A function that only the way to an error reply calls.
    Failure,
}

impl Name {
    /// `None` for globals that reach others, such as `_G` and `loadstring`, and for unknown ones.
    pub fn global(name: &[u8]) -> Option<Fact> {
        Some(Fact::Name(match name {
            b"KEYS" => Self::Given(Words::Keys),
            b"ARGV" => Self::Given(Words::Argv),
            b"redis" => Self::Redis,
            b"math" => Self::Math,
            b"string" => Self::String,
            b"table" => Self::Table,
            b"ipairs" => Self::Ipairs,
            b"pairs" => Self::Pairs,
            b"error" => Self::Failure,
            b"assert" => Self::Function(Builtin::Assert),
            b"tonumber" => Self::Function(Builtin::ToNumber),
            b"tostring" => Self::Function(Builtin::ToString),
            b"type" => Self::Function(Builtin::Type),
            b"unpack" => Self::Function(Builtin::Unpack),
            b"bit" | b"cjson" | b"cmsgpack" | b"struct" | b"next" | b"pcall" | b"select" => {
                return Some(Fact::Data);
            }
            _ => return None,
        }))
    }

    pub fn field(self, field: &[u8]) -> Option<Fact> {
        Some(Fact::Name(match (self, field) {
            (Self::Redis, b"call" | b"pcall") => Self::Command,
            (Self::Redis, b"error_reply") => Self::Failure,
            (Self::Redis, b"status_reply") => Self::Function(Builtin::StatusReply),
            (Self::Redis, b"replicate_commands") => Self::Function(Builtin::ReplicateCommands),
            (Self::Math, b"abs") => Self::Function(Builtin::Abs),
            (Self::Math, b"ceil") => Self::Function(Builtin::Ceil),
            (Self::Math, b"floor") => Self::Function(Builtin::Floor),
            (Self::Math, b"max") => Self::Function(Builtin::Max),
            (Self::Math, b"min") => Self::Function(Builtin::Min),
            (Self::String, b"len") => Self::Function(Builtin::TextLength),
            (Self::String, b"sub") => Self::Function(Builtin::Substring),
            (Self::Table, b"getn") => Self::Function(Builtin::ListLength),
            (Self::Table, b"insert") => Self::Function(Builtin::Insert),
            (Self::Redis | Self::Math | Self::String | Self::Table, _) => return Some(Fact::Data),
            _ => return None,
        }))
    }
}
