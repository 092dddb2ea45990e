//! What the rules have reported: folded by cause and key pattern, with what was said to accept it.

mod baseline;
mod detection;
mod explained;
mod folded;
mod rule_name;
mod store;
mod suppression;
mod test;

pub use baseline::Baseline;
pub use detection::{Cause, Detection, Facts};
pub use folded::Folded;
pub use rule_name::{Kind, RuleName};
pub use store::Findings;
pub use suppression::Suppression;
pub use test::{Disposition, FoldKey, TestFindings};
