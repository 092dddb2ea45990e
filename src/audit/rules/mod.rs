//! One file per rule: what it looks for, what it says, and its page of the manual.
//!
//! A rule reads events and its own memory. It cannot see a command, the store or another rule.

mod fixes;
#[cfg(test)]
mod manual;
mod prelude;
mod recent;
mod rule;
mod rule_set;
mod work;

mod blind_release;
mod blind_renewal;
mod busy_retry;
mod cache;
mod deadlock;
mod double_hold;
mod failed_release;
mod ignored_loss;
mod ignored_refusal;
mod key_collision;
mod leaked_lock;
mod lease_overrun;
mod lock_order;
mod lost_update;
mod no_expiry;
mod not_held;
mod odd_lease;
mod racy_acquire;
mod racy_release;
mod self_refusal;
mod shared_token;
mod stolen_release;
mod test_failure;
mod unguarded_write;

pub use rule_set::{ProvisionalRules, RuleSet, parse_rule, rule_named};
