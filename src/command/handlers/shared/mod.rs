//! What several families have in common. No file here registers a command.

pub mod collection;
pub mod help;
pub mod pop;
pub mod scan;
pub mod visit;
