//! Finds out whether a signal went to lockyard alone, or to its whole process group.
//!
//! A signal does not say which, and its sender is no guide: `kill` may name either, and on macOS
//! even a typed Ctrl-C has one. So an idle shell sits in the group, and is asked what it received.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Prints the number of each signal, and an empty line when it is ready and for each line that it
/// reads. A signal makes `read` fail, just as the end of the input does.
const SCRIPT: &str = r#"trap '' TSTP TTIN TTOU
for signal do trap "echo $signal; interrupted=yes" "$signal"; done
echo
while interrupted=; if read -r line; then echo; else [ "$interrupted" ]; fi; do :; done"#;
/// Only a shell that has been stopped takes this long.
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct GroupProbe {
    shell: BufReader<UnixStream>,
    /// What the shell has reported and nobody has asked about yet.
    received: HashSet<i32>,
}

/// The shell exits when this is dropped, whichever thread has the probe.
pub struct ProbeGuard(UnixStream);

impl Drop for ProbeGuard {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl GroupProbe {
    pub fn start(group: i32, signals: &[i32]) -> io::Result<(Self, ProbeGuard)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(REPLY_TIMEOUT))?;
        Command::new("/bin/sh")
            .args(["-c", SCRIPT, "sh"])
            .args(signals.iter().map(i32::to_string))
            .env_clear()
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .process_group(group)
            .spawn()?;
        let guard = ProbeGuard(ours.try_clone()?);
        let mut probe = Self { shell: BufReader::new(ours), received: HashSet::new() };
        probe.read_reply()?;
        Ok((probe, guard))
    }

    /// Those of `signals` that the group has received since they were last asked about.
    pub fn take_received(&mut self, signals: &[i32]) -> io::Result<Vec<i32>> {
        self.shell.get_mut().write_all(b"\n")?;
        self.read_reply()?;
        Ok(signals.iter().filter_map(|signal| self.received.take(signal)).collect())
    }

    fn read_reply(&mut self) -> io::Result<()> {
        for line in (&mut self.shell).lines() {
            let Ok(signal) = line?.parse() else { return Ok(()) };
            self.received.insert(signal);
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
