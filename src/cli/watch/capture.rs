//! Reading a capture from a file or from standard input.

use std::error::Error;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::progress::Progress;
use super::stop::{POLL, Stop};
use crate::audit::Auditor;
use crate::audit::report::Report;
use crate::config::quoted;
use crate::watch::Capture;

const CHUNK_BYTES: usize = 256 * 1024;
const CHUNKS_AHEAD: usize = 4;

pub fn audit(
    auditor: &Auditor,
    path: &Path,
    is_empty: bool,
    duration: Option<Duration>,
) -> Result<Report, Box<dyn Error>> {
    let name = match path.as_os_str().as_encoded_bytes() {
        b"-" => "on standard input".into(),
        // It may be a connection string, or a URL with a slip in it, and hold a password.
        name if name.contains(&b'@') || name.contains(&b'=') => "that was named".into(),
        name => quoted(name),
    };
    let refuse = |why: &dyn std::fmt::Display| format!("cannot read the capture {name}: {why}");
    let input: Box<dyn Read + Send> = match path.as_os_str() == "-" {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                refuse(&"there is no such file, and a server's URL starts with redis://")
            }
            kind => refuse(&kind),
        })?),
    };
    // On a thread, so that a signal ends the watch while a pipe is silent.
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
    thread::spawn(move || read(input, &sender));
    let stop = Stop::after(duration).or_on_signal()?;
    let mut progress = (!path.is_file()).then(Progress::new);
    let mut capture = Capture::new(auditor.clone(), is_empty);
    while !stop.is_due() {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => {
                let chunk = chunk.map_err(|error| refuse(&error.kind()))?;
                capture.read(&chunk).map_err(|error| refuse(&error))?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        progress.iter_mut().for_each(|progress| progress.print_new_findings(capture.watcher()));
    }
    Ok(capture.finish().map_err(|error| refuse(&error))?.report(None))
}

fn read(input: impl Read, chunks: &SyncSender<io::Result<Vec<u8>>>) {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let chunk = match text.read(&mut buffer) {
            Ok(0) => return,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            outcome => outcome.map(|length| buffer[..length].to_vec()),
        };
        if chunks.send(chunk).is_err() {
            return;
        }
    }
}
