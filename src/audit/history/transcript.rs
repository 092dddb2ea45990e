//! Commands and their answers, packed small when they run and spelt out only if a report shows them.

use super::site::{self, Site};
use crate::audit::text::{clip, printable, whole_characters, word};
use crate::node::sender::Sender;

pub const WORD_BYTES_MAX: usize = 120;
const WORDS_MAX: usize = 12;
/// Its words, its answers (the last of which may pass their limit), and the marks among them.
const COMMAND_BYTES_MAX: usize = (WORDS_MAX + 3) * (2 + WORD_BYTES_MAX) + 4;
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
const SITE: u8 = COMMAND_END - 8;
const _: () = assert!(WORD_BYTES_MAX < SITE as usize);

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

/// A step's calls, if it has any, then its own command, and then its site if that is known.
#[derive(Default)]
pub struct Transcript {
    /// Longer than what is written, so that room is made once for a command and not for each word.
    bytes: Vec<u8>,
    length: usize,
}

/// The room that is left.
struct Writer<'a>(&'a mut [u8]);

impl Transcript {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    pub fn has_room_for_a_call(&self) -> bool {
        self.length < CALLS_BYTES_MAX
    }

    #[inline(never)]
    pub fn add<'a>(
        &mut self,
        words: &[&[u8]],
        first: Option<Answer<'_>>,
        more: Option<impl Iterator<Item = Answer<'a>>>,
    ) {
        if self.bytes.len() < self.length + COMMAND_BYTES_MAX {
            self.bytes.resize(self.length + COMMAND_BYTES_MAX, 0);
        }
        let size = self.bytes.len();
        let mut out = Writer(&mut self.bytes[self.length..]);
        words[..words.len().min(WORDS_MAX)].iter().for_each(|word| out.word(word));
        if words.len() > WORDS_MAX {
            out.put(&[MORE]);
        }
        out.put(&[ANSWER]);
        first.into_iter().for_each(|answer| out.answer(answer));
        more.into_iter().for_each(|answers| out.answers(answers));
        out.put(&[COMMAND_END]);
        self.length = size - out.0.len();
    }

    /// Call it last.
    #[cold]
    pub fn add_site(&mut self, sender: &Sender) {
        self.bytes.truncate(self.length);
        self.bytes.push(SITE);
        site::pack(sender, &mut self.bytes);
        self.length = self.bytes.len();
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn take(&mut self, length: usize) -> &mut [u8] {
        let (place, rest) = std::mem::take(&mut self.0).split_at_mut(length);
        self.0 = rest;
        place
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.take(bytes.len()).copy_from_slice(bytes);
    }

    #[inline(always)]
    fn word(&mut self, word: &[u8]) {
        let word = clip(word, WORD_BYTES_MAX);
        let place = self.take(1 + word.len());
        place[0] = word.len() as u8;
        place[1..].copy_from_slice(word);
    }

    #[inline(always)]
    fn answer(&mut self, answer: Answer<'_>) {
        let (tag, number) = match answer {
            Answer::Text(text) => return self.word(text),
            Answer::Status(text) => {
                self.put(&[STATUS]);
                return self.word(text);
            }
            Answer::Nil => return self.put(&[NIL]),
            Answer::Empty => return self.put(&[EMPTY]),
            Answer::Integer(number) => (INTEGER, number.to_le_bytes()),
            Answer::Fraction(number) => (FRACTION, number.to_le_bytes()),
        };
        self.put(&[tag]);
        self.put(&number);
    }

    #[cold]
    fn answers<'a>(&mut self, answers: impl Iterator<Item = Answer<'a>>) {
        let room = self.0.len();
        for answer in answers {
            if room - self.0.len() >= WORD_BYTES_MAX {
                return self.put(&[MORE]);
            }
            self.answer(answer);
        }
    }
}

#[derive(Default)]
pub struct SpeltCommand {
    pub command: String,
    pub reply: String,
}

#[derive(Default)]
pub struct SpeltStep {
    pub own: SpeltCommand,
    /// What a script or a transaction ran.
    pub calls: Vec<SpeltCommand>,
    pub site: Option<Site>,
}

/// Which values a report may show.
pub trait Visibility {
    /// For each of a command's words.
    fn shows_words(&self, words: &[&[u8]]) -> Vec<bool>;
    fn shows_answer(&self, words: &[&[u8]], answer: Answer<'_>) -> bool;
}

pub const HIDDEN: &str = "(hidden)";

/// With no `visibility`, all is shown.
pub fn spell(mut bytes: &[u8], visibility: Option<&dyn Visibility>) -> SpeltStep {
    let commands = std::iter::from_fn(|| {
        (bytes.first() != Some(&SITE)).then_some(())?;
        let (words, has_more) = take_words(&mut bytes)?;
        let shown = visibility.map(|visibility| visibility.shows_words(&words));
        let command =
            spell_words(&words, &shown.unwrap_or_default()) + if has_more { " …" } else { "" };
        let shows =
            |answer: Answer<'_>| visibility.is_none_or(|it| it.shows_answer(&words, answer));
        Some(SpeltCommand { command, reply: spell_answers(&mut bytes, shows)? })
    });
    let mut calls: Vec<_> = commands.collect();
    let site = bytes.strip_prefix(&[SITE]).and_then(site::unpack);
    SpeltStep { own: calls.pop().unwrap_or_default(), calls, site }
}

/// Also says whether there were more.
fn take_words<'a>(bytes: &mut &'a [u8]) -> Option<(Vec<&'a [u8]>, bool)> {
    let (mut words, mut has_more) = (Vec::new(), false);
    loop {
        match *bytes.split_off_first()? {
            ANSWER => return Some((words, has_more)),
            MORE => has_more = true,
            length => words.push(bytes.split_off(..usize::from(length))?),
        }
    }
}

fn spell_words(texts: &[&[u8]], shown: &[bool]) -> String {
    let mut words: Vec<String> = Vec::new();
    for text in texts {
        words.push(match words.as_slice() {
            [] => printable(text).to_uppercase(),
            [name] if matches!(name.as_str(), "EVAL" | "EVAL_RO") => "(script)".into(),
            [name] if name.starts_with("EVALSHA") => word(clip(text, 8)) + "…",
            before if shown.get(before.len()) == Some(&false) => HIDDEN.into(),
            _ => spell_word(text),
        });
    }
    words.join(" ")
}

fn spell_word(text: &[u8]) -> String {
    if text.len() < WORD_BYTES_MAX {
        return word(text);
    }
    word(whole_characters(text)) + "…"
}

fn spell_answers(bytes: &mut &[u8], shows: impl Fn(Answer<'_>) -> bool) -> Option<String> {
    let mut answers = Vec::new();
    loop {
        let answer = match *bytes.split_off_first()? {
            COMMAND_END if answers.is_empty() => return Some("(waits)".into()),
            COMMAND_END => return Some(answers.join(", ")),
            MORE => {
                answers.push("…".into());
                continue;
            }
            NIL => Answer::Nil,
            EMPTY => Answer::Empty,
            INTEGER => Answer::Integer(i64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)),
            FRACTION => {
                Answer::Fraction(f64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
            }
            STATUS => {
                let length = *bytes.split_off_first()?;
                Answer::Status(bytes.split_off(..usize::from(length))?)
            }
            length => Answer::Text(bytes.split_off(..usize::from(length))?),
        };
        answers.push(match answer {
            _ if !shows(answer) => HIDDEN.into(),
            Answer::Nil => "nil".into(),
            Answer::Empty => "(empty)".into(),
            Answer::Integer(number) => number.to_string(),
            Answer::Fraction(number) => number.to_string(),
            Answer::Status(text) => printable(text),
            Answer::Text(text) => spell_word(text),
        });
    }
}
