//! Lua 5.1's patterns. Lua's own matcher recurses once for each item of a pattern, without a
//! limit, and cannot be interrupted; this one keeps its choices in a list and reports its work.

use std::ops::Range;

use smallvec::SmallVec;

use crate::script::text::until_nul;

const CAPTURES_MAX: usize = 32;
/// Each quantifier that has matched holds one choice, so only a pattern this long can reach it.
const CHOICES_MAX: usize = 100_000;
const WORK_BETWEEN_REPORTS: usize = 1000;

#[derive(Debug, PartialEq)]
pub enum PatternError {
    /// Lua finds a flaw in a pattern only when the match reaches it, and so do we.
    Pattern(&'static str),
    Interrupted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Capture {
    Open(usize),
    Text(Range<usize>),
    Position(usize),
}

#[derive(Clone, Debug)]
pub struct Match {
    pub whole: Range<usize>,
    pub captures: SmallVec<[Capture; 4]>,
}

/// A place in the subject and one in the pattern.
type Cursor = (usize, usize);

/// What to try, or to undo, when the match fails further on.
enum Choice {
    /// Give back one character of a repetition, which must keep up to `shortest`.
    Shorter {
        shortest: usize,
        end: usize,
        resume: usize,
    },
    /// Take one more character into a lazy repetition.
    Longer {
        end: usize,
        class: Range<usize>,
    },
    Unopen,
    Unclose {
        index: usize,
        start: usize,
    },
}

pub struct Matcher<'a, F> {
    subject: &'a [u8],
    pattern: &'a [u8],
    captures: SmallVec<[Capture; 4]>,
    choices: SmallVec<[Choice; 8]>,
    work: usize,
    /// Told of work done; answers whether to go on.
    report: F,
}

impl<'a, F: FnMut(usize) -> bool> Matcher<'a, F> {
    pub fn new(subject: &'a [u8], pattern: &'a [u8], report: F) -> Self {
        let (captures, choices) = Default::default();
        Self { subject, pattern: until_nul(pattern), captures, choices, work: 0, report }
    }

    /// The first match that starts at `from` or, unless anchored, later.
    pub fn find(mut self, from: usize, is_anchored: bool) -> Result<Option<Match>, PatternError> {
        let last = if is_anchored { from } else { usize::MAX };
        for start in from..=last.min(self.subject.len()) {
            if let Some(end) = self.match_at(start)? {
                self.report_work()?;
                return Ok(Some(Match { whole: start..end, captures: self.captures }));
            }
        }
        self.report_work().map(|()| None)
    }

    fn report_work(&mut self) -> Result<(), PatternError> {
        if (self.report)(std::mem::take(&mut self.work)) {
            Ok(())
        } else {
            Err(PatternError::Interrupted)
        }
    }

    fn match_at(&mut self, start: usize) -> Result<Option<usize>, PatternError> {
        let mut cursor = (start, 0);
        while cursor.1 < self.pattern.len() {
            self.work += 1;
            if self.work >= WORK_BETWEEN_REPORTS {
                self.report_work()?;
            }
            if self.choices.len() > CHOICES_MAX {
                return Err(PatternError::Pattern("pattern too complex"));
            }
            match self.step(cursor)?.or_else(|| self.backtrack()) {
                Some(next) => cursor = next,
                None => return Ok(None),
            }
        }
        Ok(Some(cursor.0))
    }

    /// Matches one item of the pattern.
    fn step(&mut self, (at, item): Cursor) -> Result<Option<Cursor>, PatternError> {
        Ok(match self.pattern[item..] {
            [b'(', b')', ..] => Some((self.open(Capture::Position(at)).map(|()| at)?, item + 2)),
            [b'(', ..] => Some((self.open(Capture::Open(at)).map(|()| at)?, item + 1)),
            [b')', ..] => Some((self.close(at).map(|()| at)?, item + 1)),
            [b'$'] => (at == self.subject.len()).then_some((at, item + 1)),
            [b'%', b'b', open, close, ..] => self.balanced(at, open, close).zip(Some(item + 4)),
            [b'%', b'b', ..] => return Err(PatternError::Pattern("unbalanced pattern")),
            [b'%', b'f', b'[', ..] => {
                let set = self.class_at(item + 2)?;
                let is_in = |at: usize| {
                    set_has(&self.pattern[set.clone()], self.subject.get(at).copied().unwrap_or(0))
                };
                (!is_in(at.wrapping_sub(1)) && is_in(at)).then_some((at, set.end))
            }
            [b'%', b'f', ..] => {
                return Err(PatternError::Pattern("missing '[' after '%f' in pattern"));
            }
            [b'%', digit @ b'0'..=b'9', ..] => self.repeated(at, digit)?.zip(Some(item + 2)),
            _ => {
                let class = self.class_at(item)?;
                self.quantified(at, class)
            }
        })
    }

    fn quantified(&mut self, at: usize, class: Range<usize>) -> Option<Cursor> {
        let resume = class.end + 1;
        let (fewest, most) = match self.pattern.get(class.end) {
            Some(b'?') => (0, 1),
            Some(b'*') => (0, usize::MAX),
            Some(b'+') => (1, usize::MAX),
            Some(b'-') => {
                self.choices.push(Choice::Longer { end: at, class });
                return Some((at, resume));
            }
            _ => return self.accepts(&class, at).then_some((at + 1, class.end)),
        };
        let count = (at..).take(most).take_while(|&at| self.accepts(&class, at)).count();
        self.work += count * class.len();
        if count > fewest {
            self.choices.push(Choice::Shorter { shortest: at + fewest, end: at + count, resume });
        }
        (count >= fewest).then_some((at + count, resume))
    }

    fn backtrack(&mut self) -> Option<Cursor> {
        loop {
            match self.choices.pop()? {
                Choice::Shorter { shortest, end, resume } => {
                    if end - 1 > shortest {
                        self.choices.push(Choice::Shorter { shortest, end: end - 1, resume });
                    }
                    return Some((end - 1, resume));
                }
                Choice::Longer { end, class } => {
                    if self.accepts(&class, end) {
                        return self.quantified(end + 1, class);
                    }
                }
                Choice::Unopen => _ = self.captures.pop(),
                Choice::Unclose { index, start } => self.captures[index] = Capture::Open(start),
            }
        }
    }

    fn open(&mut self, capture: Capture) -> Result<(), PatternError> {
        if self.captures.len() == CAPTURES_MAX {
            return Err(PatternError::Pattern("too many captures"));
        }
        self.captures.push(capture);
        self.choices.push(Choice::Unopen);
        Ok(())
    }

    fn close(&mut self, at: usize) -> Result<(), PatternError> {
        for (index, capture) in self.captures.iter_mut().enumerate().rev() {
            if let Capture::Open(start) = *capture {
                *capture = Capture::Text(start..at);
                self.choices.push(Choice::Unclose { index, start });
                return Ok(());
            }
        }
        Err(PatternError::Pattern("invalid pattern capture"))
    }

    /// The end of the text from an `open` at `at` to its `close`.
    fn balanced(&mut self, at: usize, open: u8, close: u8) -> Option<usize> {
        let inside = self.subject[at..].strip_prefix(&[open])?;
        let mut depth = 1;
        let length = inside.iter().position(|&byte| {
            depth += if byte == close { -1 } else { i64::from(byte == open) };
            depth == 0
        });
        self.work += length.unwrap_or(inside.len());
        Some(at + length? + 2)
    }

    /// The end of a second copy of a capture, at `at`.
    fn repeated(&mut self, at: usize, digit: u8) -> Result<Option<usize>, PatternError> {
        match self.captures.get(usize::from(digit.wrapping_sub(b'1'))) {
            Some(Capture::Text(range)) => {
                self.work += range.len() / 16;
                let is_there = self.subject[at..].starts_with(&self.subject[range.clone()]);
                Ok(is_there.then_some(at + range.len()))
            }
            Some(Capture::Position(_)) => Ok(None),
            _ => Err(PatternError::Pattern("invalid capture index")),
        }
    }

    /// The part of the pattern, from `start`, that stands for one character.
    fn class_at(&mut self, start: usize) -> Result<Range<usize>, PatternError> {
        let mut end = match self.pattern[start..] {
            [b'%'] => return Err(PatternError::Pattern("malformed pattern (ends with '%')")),
            [b'%', ..] => return Ok(start..start + 2),
            [b'[', b'^', ..] => start + 2,
            [b'[', ..] => start + 1,
            _ => return Ok(start..start + 1),
        };
        // The first member may be `]`.
        while let Some(&member) = self.pattern.get(end) {
            end += if member == b'%' { 2 } else { 1 };
            if self.pattern.get(end) == Some(&b']') {
                self.work += end - start;
                return Ok(start..end + 1);
            }
        }
        Err(PatternError::Pattern("malformed pattern (missing ']')"))
    }

    fn accepts(&self, class: &Range<usize>, at: usize) -> bool {
        self.subject.get(at).is_some_and(|&byte| match self.pattern[class.clone()] {
            [b'.'] => true,
            [literal] => literal == byte,
            [b'%', letter] => named_class_has(letter, byte),
            ref set => set_has(set, byte),
        })
    }
}

/// `set` has its brackets.
fn set_has(set: &[u8], byte: u8) -> bool {
    let is_negated = set[1] == b'^';
    let mut members = &set[1 + usize::from(is_negated)..];
    loop {
        let (found, used) = match *members {
            [] | [_] => return is_negated,
            [b'%', letter, ..] => (named_class_has(letter, byte), 2),
            [low, b'-', high, _, ..] => ((low..=high).contains(&byte), 3),
            [literal, ..] => (literal == byte, 1),
        };
        if found {
            return !is_negated;
        }
        members = &members[used..];
    }
}

fn named_class_has(letter: u8, byte: u8) -> bool {
    let found = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return letter == byte,
    };
    found == letter.is_ascii_lowercase()
}
