//! Lines for the user, apart from the log.

use std::fmt::Display;
use std::io::{self, Write};

/// One write, so that rivals' lines do not mix. A closed stream is no reason to fail.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("lockyard: {message}\n").as_bytes());
}

pub fn print(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}
