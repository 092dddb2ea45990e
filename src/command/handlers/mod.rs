//! What each command does: a file or folder per family.
//!
//! A file has its rows in `COMMANDS`, hands them to the table with `register!`, and has a function
//! for each. So a new command is a row and a function, and a new file needs only its `mod` line.
//!
//! A handler touches only what its `Call` gives it. It checks everything, then changes something.
//! Nothing outside this folder names a handler.

mod bitmap;
mod cluster;
mod connection;
mod geo;
mod hash;
mod hyperloglog;
mod key;
mod list;
mod lock;
mod prelude;
mod pubsub;
mod scripting;
mod sentinel;
mod server;
mod set;
mod shared;
mod sorted_set;
mod stream;
mod string;
mod transaction;
mod yard;
