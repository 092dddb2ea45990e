//! The fuzz target for captures.

use super::capture::{Capture, CaptureError};
use super::line::Line;
use super::step::Commands;
use super::watcher::Watcher;
use crate::config::AuditOptions;
use crate::node::monitors;

/// A line's words come back from their own spelling, and a capture reads the same in any pieces.
pub fn fuzz(data: &[u8]) {
    for text in data.split(|byte| *byte == b'\n') {
        if let Some((line, words)) = words_of(text) {
            let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
            let spelt = monitors::line(line.micros, line.db, "lua", &words);
            let (again, words_again) = words_of(&spelt).expect("MONITOR's own spelling is read");
            assert_eq!((again.micros, again.db), (line.micros, line.db));
            assert_eq!(words_again, words);
        }
    }
    let is_empty = data.len().is_multiple_of(2);
    assert_eq!(audit(data, usize::MAX, is_empty), audit(data, 7, is_empty));
}

fn words_of(text: &[u8]) -> Option<(Line<'_>, Vec<Vec<u8>>)> {
    let (line, mut commands) = (Line::parse(text).ok()??, Commands::default());
    let command = commands.push(&line, false).ok()?;
    Some((line, commands.words(&command).iter().map(|word| word.to_vec()).collect()))
}

/// Gives how many commands there were.
fn audit(data: &[u8], piece_bytes: usize, is_empty: bool) -> Result<u64, CaptureError> {
    let auditor = Watcher::auditor(&AuditOptions::default()).expect("the defaults are valid");
    let mut capture = Capture::new(auditor, is_empty);
    data.chunks(piece_bytes).try_for_each(|piece| capture.read(piece))?;
    let report = capture.finish()?.report(None);
    assert!(!report.json().is_empty() && !report.to_string().is_empty());
    Ok(report.traffic.commands)
}
