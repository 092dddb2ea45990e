//! Libraries of functions, which `FUNCTION LOAD` makes and `FCALL` runs.
//!
//! A library's functions share its local variables, whichever thread runs them. So each library
//! has a VM of its own, where scripts use their thread's.

mod declaration;
mod header;
mod library;
mod load;
mod registry;

pub use declaration::Declaration;
pub use library::Library;
pub use registry::{Collision, Functions, Policy};
