//! One trial in a running test. It only decides. The stage acts, with nothing held.
//!
//! | file | decides |
//! | --- | --- |
//! | `place` | whether a step or a request is the one that the trial names |
//! | `strike` | when the mishap strikes |
//! | `gate` | how long a reply is held back |
//! | `clearing` | when what the mishap left is cleared away |

mod action;
mod clearing;
mod gate;
mod place;
mod state;
mod strike;

pub use self::action::{Action, Cue, Lock};
pub use self::state::{Patience, Staging, Strike};
