//! A command that sends its environment to the test, and exits with the status that it is told.

use std::path::Path;
use std::process::Command;
use std::{fs, thread};

/// It starts a process that it never waits for, as a test runner may.
const SCRIPT: &str =
    "sleep 100 & echo 'the output'; CHILD=$! env >asked; read status <told; exit $status";

/// Gives the command, to be run in `folder`.
pub fn start(
    folder: &Path,
    mut answer: impl FnMut(&str) -> Option<u8> + Send + 'static,
) -> &'static [&'static str] {
    let [asked, told] = ["asked", "told"].map(|name| folder.join(name));
    assert!(Command::new("mkfifo").args([&asked, &told]).status().unwrap().success());
    thread::spawn(move || {
        while let Ok(lines) = fs::read_to_string(&asked) {
            if let Some(status) = answer(&lines) {
                fs::write(&told, format!("{status}\n")).unwrap();
            }
        }
    });
    &["sh", "-c", SCRIPT]
}
