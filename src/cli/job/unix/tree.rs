//! Finds and signals every process below this one.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use bstr::ByteSlice;
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpgid, getpid, kill_process, kill_process_group,
    test_kill_process_group, wait,
};

/// A process of another user's cannot be killed at all, so the rounds have an end.
const KILL_ROUNDS_MAX: usize = 500;
const KILL_ROUND: Duration = Duration::from_millis(10);

/// Makes orphans our children, however they detach. Only Linux can; elsewhere an orphan is
/// reached through the command's process group, if it stayed there.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Gives each ended child's status, and says whether any process is left.
pub fn reap(group: Option<Pid>, mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((child, status))) => ended(child, status),
            Ok(None) => return true,
            Err(Errno::INTR) => {}
            Err(_) => return group.is_some_and(|group| test_kill_process_group(group).is_ok()),
        }
    }
}

/// Each process gets each signal once.
pub fn signal_all(group: Option<Pid>, signals: &[Signal]) {
    let mut outside_group = descendants();
    outside_group.retain(|process| group.is_none() || getpgid(Some(*process)).ok() != group);
    for &signal in signals {
        let _ = group.map(|group| kill_process_group(group, signal));
        for &process in &outside_group {
            let _ = kill_process(process, signal);
        }
    }
}

/// In rounds, since a process may fork between being listed and being killed.
pub fn kill_all(group: Option<Pid>) {
    for _ in 0..KILL_ROUNDS_MAX {
        signal_all(group, &[Signal::KILL]);
        thread::sleep(KILL_ROUND);
        if !reap(group, |_, _| {}) {
            return;
        }
    }
}

/// Parents come before their children, so that none sees a child die and starts its next step.
fn descendants() -> Vec<Pid> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    let listed = if cfg!(target_os = "linux") { parents_from_proc() } else { parents_from_ps() };
    for (process, parent) in listed {
        children.entry(parent).or_default().push(process);
    }
    let (mut found, mut next) = (children.remove(&getpid()).unwrap_or_default(), 0);
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    found
}

fn parse_pid(text: &[u8]) -> Option<Pid> {
    Pid::from_raw(text.to_str().ok()?.parse().ok().filter(|number| *number > 0)?)
}

fn parents_from_proc() -> Vec<(Pid, Pid)> {
    let parent = |entry: fs::DirEntry| {
        let process = parse_pid(entry.file_name().as_encoded_bytes())?;
        // "pid (name) state parent ...", where the name may hold anything.
        let stat = fs::read(entry.path().join("stat")).ok()?;
        Some((process, parse_pid(stat.rsplit_once_str(")")?.1.fields().nth(1)?)?))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent).collect()
}

fn parents_from_ps() -> Vec<(Pid, Pid)> {
    let listing = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid="]).output();
    let pair = |line: &[u8]| {
        let mut numbers = line.fields().map(parse_pid);
        numbers.next()?.zip(numbers.next()?)
    };
    listing.map_or_else(|_| Vec::new(), |listing| listing.stdout.lines().filter_map(pair).collect())
}
