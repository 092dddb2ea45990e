//! The one place where serving and `run` end.

use super::status;
use crate::config::Config;
use crate::yard::Yard;

/// Stops the yard, and gives the status that `run` exits with if its command passed.
pub fn conclude(yard: Yard, _config: &Config) -> u8 {
    drop(yard);
    status::SUCCESS
}
