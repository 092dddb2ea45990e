//! Tests through the wire: each starts a server of its own and talks to it as a client does.

mod rig;

mod collections;
mod lua_libraries;
mod scripts;
mod strings;
