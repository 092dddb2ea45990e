//! Lua's values as Rust sees them, and the ways in which a call can end.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Past the top, as a missing argument is.
    None,
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Table,
    Function,
    Thread,
    /// `cjson.null`, the only userdata that scripts can have.
    Null,
}

impl Value<'_> {
    pub fn is_key(self) -> bool {
        !matches!(self, Self::None | Self::Nil) && !matches!(self, Self::Number(n) if n.is_nan())
    }
}

/// Why a call or a compilation failed. Either way an error value is on top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Error,
    Memory,
}

pub type NativeResult<T = usize> = Result<T, Exit>;

/// The ways out of a native other than returning.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// Raise the value on top.
    Raise,
    /// Raise Lua's memory error. It runs no `xpcall` handler, so it also ends a killed script.
    Abort,
    /// Let the library function that this one guards do the work. It must have no upvalues.
    Delegate,
}
