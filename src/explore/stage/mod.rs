//! The explorer's part in one run: it keeps the trace, and carries out each test's trial.

mod act;
mod intercept;
mod record;
mod state;

pub use self::state::{Clock, Stage};
