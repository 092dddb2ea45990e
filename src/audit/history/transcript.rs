//! Commands and their answers, packed small when they run and spelt out only if a report shows them.

use crate::audit::text::{clip, printable, whole_characters, word};

const WORD_BYTES_MAX: usize = 120;
const WORDS_MAX: usize = 12;
/// A script's later calls are left out once its earlier ones fill this.
const CALLS_BYTES_MAX: usize = 768;

// A byte below these is the length of the word that follows.
const COMMAND_END: u8 = u8::MAX;
const ANSWER: u8 = COMMAND_END - 1;
const MORE: u8 = COMMAND_END - 2;
const NIL: u8 = COMMAND_END - 3;
const EMPTY: u8 = COMMAND_END - 4;
const INTEGER: u8 = COMMAND_END - 5;
const FRACTION: u8 = COMMAND_END - 6;
const STATUS: u8 = COMMAND_END - 7;
const _: () = assert!(WORD_BYTES_MAX < STATUS as usize);

/// One value in a reply.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// A status or an error.
    Status(&'a [u8]),
    Text(&'a [u8]),
    Integer(i64),
    Fraction(f64),
    Nil,
    Empty,
}

/// A step's calls, if it has any, and then its own command.
#[derive(Default)]
pub struct Transcript(Vec<u8>);

impl Transcript {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn has_room_for_a_call(&self) -> bool {
        self.0.len() < CALLS_BYTES_MAX
    }

    #[inline]
    pub fn add<'a>(&mut self, words: &[&[u8]], answers: impl Iterator<Item = Answer<'a>>) {
        words.iter().take(WORDS_MAX).for_each(|word| self.add_word(word));
        if words.len() > WORDS_MAX {
            self.0.push(MORE);
        }
        self.0.push(ANSWER);
        let end = self.0.len() + WORD_BYTES_MAX;
        for answer in answers {
            if self.0.len() >= end {
                self.0.push(MORE);
                break;
            }
            match answer {
                Answer::Status(text) => {
                    self.0.push(STATUS);
                    self.add_word(text);
                }
                Answer::Text(text) => self.add_word(text),
                Answer::Integer(number) => self.add_number(INTEGER, number.to_le_bytes()),
                Answer::Fraction(number) => self.add_number(FRACTION, number.to_le_bytes()),
                Answer::Nil => self.0.push(NIL),
                Answer::Empty => self.0.push(EMPTY),
            }
        }
        self.0.push(COMMAND_END);
    }

    #[inline]
    fn add_word(&mut self, word: &[u8]) {
        let word = clip(word, WORD_BYTES_MAX);
        self.0.push(word.len() as u8);
        self.0.extend_from_slice(word);
    }

    #[inline]
    fn add_number(&mut self, tag: u8, bytes: [u8; 8]) {
        self.0.push(tag);
        self.0.extend_from_slice(&bytes);
    }
}

#[derive(Default)]
pub struct SpeltCommand {
    pub command: String,
    pub reply: String,
}

pub fn spell(mut bytes: &[u8]) -> impl Iterator<Item = SpeltCommand> {
    std::iter::from_fn(move || {
        let command = spell_words(&mut bytes)?;
        Some(SpeltCommand { command, reply: spell_answers(&mut bytes)? })
    })
}

fn spell_words(bytes: &mut &[u8]) -> Option<String> {
    let mut words: Vec<String> = Vec::new();
    loop {
        let text = match *bytes.split_off_first()? {
            ANSWER => return Some(words.join(" ")),
            MORE => {
                words.push("…".into());
                continue;
            }
            length => bytes.split_off(..usize::from(length))?,
        };
        words.push(match words.as_slice() {
            [] => printable(text).to_uppercase(),
            [name] if matches!(name.as_str(), "EVAL" | "EVAL_RO") => "(script)".into(),
            [name] if name.starts_with("EVALSHA") => word(clip(text, 8)) + "…",
            _ => spell_word(text),
        });
    }
}

fn spell_word(text: &[u8]) -> String {
    if text.len() < WORD_BYTES_MAX {
        return word(text);
    }
    word(whole_characters(text)) + "…"
}

fn spell_answers(bytes: &mut &[u8]) -> Option<String> {
    let mut answers = Vec::new();
    loop {
        answers.push(match *bytes.split_off_first()? {
            COMMAND_END if answers.is_empty() => return Some("(waits)".into()),
            COMMAND_END => return Some(answers.join(", ")),
            MORE => "…".into(),
            NIL => "nil".into(),
            EMPTY => "(empty)".into(),
            INTEGER => i64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?).to_string(),
            FRACTION => f64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?).to_string(),
            STATUS => {
                let length = *bytes.split_off_first()?;
                printable(bytes.split_off(..usize::from(length))?)
            }
            length => spell_word(bytes.split_off(..usize::from(length))?),
        });
    }
}
