//! Places on the Earth, kept in a sorted set with their geohashes as scores.

mod area;
mod arguments;
mod cell;
mod members;
mod point;
mod query;
mod search;
