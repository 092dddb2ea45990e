//! Long runs, after which the server must hold no more than it did before.
//!
//! The server runs in this process, whose allocator counts the bytes in use. Unlike resident
//! memory, that count is exact, and does not depend on how loaded the machine is.

// It counts open descriptors, which Windows does not list.
#![cfg(unix)]

#[path = "../support/certificates.rs"]
mod certificates;
mod meter;
mod repetition;
#[path = "../wire/rig.rs"]
#[allow(dead_code)]
mod rig;
mod rivals;
#[path = "../support/secure.rs"]
#[allow(dead_code)]
mod secure;
mod suite;
