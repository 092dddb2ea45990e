//! A command that sends its environment to the test, and exits with the status that it is told.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::{env, fs, process, thread};

use crate::windows::{call_program, start_sleeper};

/// Gives the command, to be run in `folder`.
pub fn start(
    folder: &Path,
    mut answer: impl FnMut(&str) -> Option<u8> + Send + 'static,
) -> &'static [&'static str] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, call) = (listener.local_addr().unwrap(), call_program("explore::relay::relay"));
    let script = format!("@echo the output\r\n@set RELAY={address}\r\n{call}");
    fs::write(folder.join("tests.cmd"), script).unwrap();
    thread::spawn(move || {
        let mut unanswered = Vec::new();
        for mut run in listener.incoming().map(Result::unwrap) {
            match answer(&io::read_to_string(&run).unwrap()) {
                Some(status) => run.write_all(&[status]).unwrap(),
                None => unanswered.push(run),
            }
        }
    });
    &["./tests"]
}

/// It starts a process that it never waits for, as a test runner may.
#[test]
#[ignore = "a program for other tests to run"]
fn relay() {
    let mut test = TcpStream::connect(env::var("RELAY").unwrap()).unwrap();
    let lines: String = env::vars().map(|(name, value)| format!("{name}={value}\n")).collect();
    writeln!(test, "{lines}CHILD={}", start_sleeper()).unwrap();
    test.shutdown(Shutdown::Write).unwrap();
    let mut status = [0];
    test.read_exact(&mut status).unwrap();
    process::exit(status[0].into());
}
