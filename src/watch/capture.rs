//! Saved `MONITOR` output, of one node.

use super::assembler::Assembler;
use super::line::{Line, LineError};
use super::lines::{Lines, RawLine};
use super::step::Commands;
use super::watcher::Watcher;
use crate::audit::Auditor;
use crate::node::key_effect::KeyEffect;

/// What redis-cli ends with when its server stops, in a file that has its errors too.
const LOST_CONNECTION: [&[u8]; 2] =
    [b"Error: Server closed the connection", b"Error: Connection reset by peer"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {number}: {error}")]
pub struct CaptureError {
    pub number: u64,
    pub error: LineError,
}

pub struct Capture {
    lines: Lines,
    reader: Reader,
}

struct Reader {
    watcher: Watcher,
    assembler: Assembler,
    has_commands: bool,
    /// A line that is cut short, which is an error unless it is the last.
    cut: Option<CutLine>,
}

#[derive(Clone, Copy)]
struct CutLine {
    number: u64,
    may_be_call: bool,
}

impl Capture {
    /// `is_empty` says that the server had no keys when the output began.
    pub fn new(auditor: Auditor, is_empty: bool) -> Self {
        let mut watcher = Watcher::new(auditor, 1, false);
        if is_empty {
            watcher.replays[0].assume_empty();
        }
        let reader =
            Reader { watcher, assembler: Assembler::default(), has_commands: false, cut: None };
        Self { lines: Lines::default(), reader }
    }

    /// Takes the next piece, of any size.
    pub fn read(&mut self, bytes: &[u8]) -> Result<(), CaptureError> {
        self.lines.split(bytes, |line| self.reader.read(line))
    }

    pub fn watcher(&self) -> &Watcher {
        &self.reader.watcher
    }

    pub fn finish(self) -> Result<Watcher, CaptureError> {
        let (rest, mut reader) = (self.lines.rest(), self.reader);
        // A cut may fall inside a character of UTF-16, which then reads as this.
        let text = rest.text.strip_suffix("\u{fffd}".as_bytes()).unwrap_or(rest.text);
        match Line::parse(text) {
            Ok(Some(line)) if may_lack_words(&line) => reader.note_cut(rest.number, Some(&line))?,
            Err(_) if b"OK".starts_with(text) => {}
            _ => reader.read(RawLine { text, ..rest })?,
        }
        let Reader { mut watcher, mut assembler, cut, .. } = reader;
        let may_script_go_on = cut.is_none_or(|cut| cut.may_be_call);
        assembler.finish(may_script_go_on, &mut |step| watcher.step(0, step));
        watcher.counts.unseen.cut_steps += u64::from(cut.is_some());
        Ok(watcher)
    }
}

/// A last line with no line end may have been cut between two words: `"SET" "l" "t" "NX"`.
fn may_lack_words(line: &Line<'_>) -> bool {
    Commands::default().push(line, false).is_ok_and(|command| {
        command.row.is_none_or(|row| row.arity < 0 && row.effect != KeyEffect::Delete)
    })
}

impl Reader {
    #[inline]
    fn read(&mut self, raw: RawLine<'_>) -> Result<(), CaptureError> {
        let refuse = |error| CaptureError { number: raw.number, error };
        let line = match Line::parse(raw.text) {
            Ok(Some(line)) => line,
            Ok(None) if raw.text.trim_ascii().is_empty() => return Ok(()),
            Ok(None) => {
                self.restart();
                return Ok(());
            }
            Err(LineError::CutShort) => return self.note_cut(raw.number, None),
            Err(_) if LOST_CONNECTION.contains(&raw.text.trim_ascii()) => {
                self.restart();
                return Ok(());
            }
            Err(error) => return Err(refuse(error)),
        };
        self.refuse_earlier_cut()?;
        self.has_commands = true;
        let Self { assembler, watcher, .. } = self;
        match assembler.push(&line, raw.is_clipped, &mut |step| watcher.step(0, step)) {
            Err(LineError::CutShort) => self.note_cut(raw.number, Some(&line)),
            outcome => outcome.map_err(refuse),
        }
    }

    /// One `MONITOR` has ended. Another's output may have been added to the same file.
    fn restart(&mut self) {
        let Self { assembler, watcher, .. } = self;
        if std::mem::take(&mut self.has_commands) {
            assembler.finish(true, &mut |step| watcher.step(0, step));
            assembler.clients.forget_all();
            watcher.counts.unseen.cut_steps += u64::from(self.cut.take().is_some());
            watcher.gap(0);
        }
    }

    fn note_cut(&mut self, number: u64, line: Option<&Line<'_>>) -> Result<(), CaptureError> {
        self.refuse_earlier_cut()?;
        self.cut = Some(CutLine { number, may_be_call: line.is_none_or(Line::is_in_script) });
        Ok(())
    }

    #[inline]
    fn refuse_earlier_cut(&self) -> Result<(), CaptureError> {
        self.cut.map_or(Ok(()), |cut| {
            Err(CaptureError { number: cut.number, error: LineError::CutShort })
        })
    }
}
