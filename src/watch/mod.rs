//! Audits another server from its `MONITOR` output. It knows no sockets and no files.
//!
//! `MONITOR` shows every command in the order in which it ran, and no replies. So each command is run
//! again on a shadow node, whose clock follows the lines, and the auditor is given that node's reply.
//!
//! ```text
//! bytes ──> lines ──> line ──> assembler ──> Step ──> replay ──> the auditor
//!                                                       ├── shadow: the keys, as far as they are known
//!                                                       └── knowledge: which keys those are
//! ```
//!
//! `capture` drives that for saved output, and `merge` for the nodes of a running server.

mod assembler;
mod capture;
mod clients;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod knowledge;
mod line;
mod lines;
mod merge;
mod replay;
mod scripts;
mod shadow;
mod step;
#[cfg(test)]
mod tests;
mod watcher;

pub use capture::Capture;
#[cfg(any(test, fuzzing))]
pub use fuzz::fuzz;
pub use merge::{Live, News};
pub use watcher::Watcher;
