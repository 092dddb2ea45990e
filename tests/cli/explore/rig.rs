//! Has lockyard run a command that hands each of its runs to a closure of the test's.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::relay;
use crate::process::{Finished, Process, lockyard};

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
    let mut runs = 0;
    let words = relay::start(folder.path(), move |lines| {
        let pairs = lines.lines().filter_map(|line| line.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        runs += 1;
        program(&Run { number: runs, variables })
    });
    let mut command = lockyard(arguments);
    command.args(["--report", "report.json", "--"]).args(words).current_dir(&folder);
    let process = Process::start(command.envs(["TMPDIR", "TMP"].map(|name| (name, folder.path()))));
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
