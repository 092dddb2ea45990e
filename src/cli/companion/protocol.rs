//! What the companion and its package say to each other, over standard output and input.

use std::io;

use crate::cli::job::Variable;
use crate::cli::output::print;

/// Says that the yard is ready, and how to find it. Nothing is printed if it fails.
pub fn announce(mode: &str, variables: &[Variable]) -> Result<(), String> {
    let line = |(name, value): &Variable| {
        let line = match value {
            Some(value) => name.to_str().zip(value.to_str()).map(|(n, v)| format!("set {n}={v}")),
            None => name.to_str().map(|name| format!("unset {name}")),
        };
        line.filter(|line| !line.contains(['\r', '\n']))
            .map(|line| line + "\n")
            .ok_or_else(|| format!("the variable {name:?} must be one line of UTF-8"))
    };
    let lines: String = variables.iter().map(line).collect::<Result<_, _>>()?;
    print(format_args!("mode {mode}\n{lines}ready"));
    Ok(())
}

/// The package closes the pipe after its last test, and so does the death of its process. Or it
/// writes a line, to have the verdict while the yard stays open. Says whether it did that.
pub fn await_last_test() -> bool {
    io::stdin().read_line(&mut String::new()).is_ok_and(|bytes| bytes > 0)
}

/// Ends the verdict that a line asked for, and waits for the pipe to close.
pub fn tell_status_and_wait(status: u8) {
    print(format_args!("status {status}"));
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}
