//! Has lockyard run a command that hands each of its runs to a closure of the test's.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Finished, Process, lockyard};

/// It starts a process that it never waits for, as a test runner may.
const SCRIPT: &str =
    "sleep 100 & echo 'the output'; CHILD=$! env >asked; read status <told; exit $status";

pub struct Run {
    /// From 1.
    pub number: usize,
    variables: HashMap<String, String>,
}

impl Run {
    pub fn variable(&self, name: &str) -> &str {
        &self.variables[name]
    }
}

pub struct Running {
    pub process: Process,
    folder: TempDir,
}

pub struct Outcome {
    pub finished: Finished,
    /// Null if none was written.
    pub report: Value,
    _folder: TempDir,
}

/// `program` gives the command's status, or `None` for it to hang.
pub fn start(arguments: &[&str], program: impl Fn(&Run) -> Option<u8> + Send + 'static) -> Running {
    let folder = TempDir::new().unwrap();
    let [asked, told]: [PathBuf; 2] = ["asked", "told"].map(|name| folder.path().join(name));
    assert!(Command::new("mkfifo").args([&asked, &told]).status().unwrap().success());
    thread::spawn(move || {
        for number in 1.. {
            let Ok(lines) = fs::read_to_string(&asked) else { return };
            let pairs = lines.lines().filter_map(|line| line.split_once('='));
            let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
            if let Some(status) = program(&Run { number, variables }) {
                fs::write(&told, format!("{status}\n")).unwrap();
            }
        }
    });
    let mut command = lockyard(arguments);
    command.args(["--report", "report.json", "--", "sh", "-c", SCRIPT]);
    let process = Process::start(command.current_dir(&folder).env("TMPDIR", folder.path()));
    Running { process, folder }
}

impl Running {
    pub fn finish(self) -> Outcome {
        let finished = self.process.finish();
        let json = fs::read(self.folder.path().join("report.json"));
        let report = json.map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap());
        Outcome { finished, report, _folder: self.folder }
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_said(&self, words: &str) {
        let errors = self.finished.errors.join("\n");
        assert!(errors.contains(words), "{words:?} is not in:\n{errors}");
    }

    /// The status, and each finding as `RULE under MISHAP`.
    #[track_caller]
    pub fn assert_found(&self, status: i32, expected: &[&str]) {
        let name =
            |one: &Value| format!("{} under {}", one["rule"], one["mishap"]).replace('"', "");
        let found: Vec<_> = self.report["findings"].as_array().unwrap().iter().map(name).collect();
        let is_so = self.finished.status == Some(status) && found == expected;
        assert!(
            is_so,
            "{:?}, {found:?}:\n{}",
            self.finished.status,
            self.finished.errors.join("\n")
        );
    }

    /// Of this mishap, on each use of a lock.
    pub fn outcomes(&self, mishap: &str) -> Vec<&str> {
        let cells = self.report["explored"].as_array().unwrap().iter();
        let cells = cells.filter(|cell| cell["mishap"] == mishap);
        cells.map(|cell| cell["outcome"].as_str().unwrap()).collect()
    }
}
