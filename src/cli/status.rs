//! Exit statuses of our own. `run` and `lock` otherwise exit with their command's.

pub const SUCCESS: u8 = 0;
pub const CANNOT_SERVE: u8 = 1;
pub const AUDIT_FAILED: u8 = 66;
pub const NO_LOCK_SEEN: u8 = 67;
pub const LOCK_NOT_TAKEN: u8 = 75;
pub const LOCK_LOST: u8 = 76;
// These three are as `env` has them.
pub const OWN_FAILURE: u8 = 125;
pub const CANNOT_EXECUTE: u8 = 126;
pub const NOT_FOUND: u8 = 127;

pub use crate::os::status_of_signal as of_signal;
