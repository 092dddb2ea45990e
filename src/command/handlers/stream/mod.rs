//! Streams.

mod add;
mod claim;
mod delete;
mod group;
mod idempotence;
mod ids;
mod info;
mod pending;
mod range;
mod read;
mod shared;
mod trim;
