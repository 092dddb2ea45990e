//! Provokes the bugs that a green run cannot show, by running it again under mishaps.
//!
//! | file | its job |
//! | --- | --- |
//! | `mishap`, `point` | what is done to a client, and where; together they spell a replay |
//! | `request`, `trace` | what clients sent, and what came of it, test by test |
//! | `hold`, `race`, `uses` | the first run's holds, the races among them, and its distinct uses of locks |
//! | `trial` | one mishap on one hold, and whether the hold has a place for it |
//! | `rival`, `staging`, `stage` | carrying trials out in a running server |
//! | `verdict`, `regression` | whether what the client did next is a bug, and how a test can keep it |
//! | `plan`, `runner`, `runs`, `search`, `replay` | the runs: packing trials into them, and repeating what they find |
//!
//! The mishap is never the finding. A verdict rests only on what the client did after it.

#[cfg(test)]
mod generated;
mod hold;
mod mishap;
mod plan;
mod point;
mod race;
mod regression;
mod replay;
mod request;
mod rival;
mod runner;
mod runs;
mod search;
mod stage;
mod staging;
mod trace;
mod trial;
mod uses;
mod verdict;

pub use mishap::Mishap;
pub use point::Schedule;
pub use replay::{Replayed, replay};
pub use runner::{Exploration, RunEnd, RunOrder, Runner, Stop};
pub use search::{Options, explore};
pub use stage::{Clock, Stage};
