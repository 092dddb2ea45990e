//! The keyspace.

pub mod collection;
