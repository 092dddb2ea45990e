//! One connection as a state machine: bytes in, bytes out, and no I/O.
//!
//! Put what was read into [`Client::input`], call [`Client::run`], send [`Client::output`], and do
//! what the returned [`Step`] says. Run it again on any wake of its [`Client::handle`]. At the end, call
//! [`Client::leave`].

mod accept;
mod buffers;
mod limits;
mod machine;
mod prefetch;
mod request;
mod stale;
mod state;

pub use accept::accept;
pub use machine::Client;
pub use state::Step;
