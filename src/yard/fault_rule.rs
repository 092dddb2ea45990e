//! A fault rule: its words, and which requests it is about.

use std::time::Duration;

use crate::clock::LATEST_MS;
use crate::command::table::{self, Flags, Row};
use crate::command::{Error, args};
use crate::glob;
use crate::node::control::{Moment, RequestInfo};
use crate::resp::parse_integer;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultAction {
    Expire,
    Advance(i64),
    Delay(Duration),
    Hold,
    /// The whole text, its code first.
    Error(Vec<u8>),
    Disconnect,
}

#[derive(Clone)]
pub struct FaultRule {
    /// As it was given, fit to print and to give again.
    pub text: String,
    pub moment: Moment,
    /// `None` for any.
    pub command: Option<&'static Row>,
    pub action: FaultAction,
    pub key: Option<Vec<u8>>,
    script: Option<Vec<u8>>,
    pub client: Option<Vec<u8>>,
    node: Option<usize>,
    pub skip: u64,
    /// 0 for always.
    pub times: u64,
}

const ACTIONS: &str = "EXPIRE, ADVANCE, DELAY, HOLD, ERROR or DISCONNECT";
const OPTIONS: &str = "KEY, SCRIPT, CLIENT, NODE, SKIP or TIMES";

impl FaultRule {
    pub fn parse(words: &[&[u8]], node_count: usize) -> Result<Self, Error> {
        let mut reader = Reader { words, previous: b"ADD" };
        let word = reader.next("BEFORE or AFTER")?;
        let moment = args::choose(word, &[("before", Moment::Before), ("after", Moment::After)]);
        let mut rule = Self {
            text: words.iter().map(|word| spell(word)).collect::<Vec<_>>().join(" "),
            moment: moment.ok_or_else(|| unexpected(word, "BEFORE or AFTER"))?,
            command: command(reader.next("a command or *")?)?,
            action: action(&mut reader)?,
            key: None,
            script: None,
            client: None,
            node: None,
            skip: 0,
            times: 1,
        };
        let mut seen = Vec::new();
        while !reader.words.is_empty() {
            let word = reader.next(OPTIONS)?;
            let option = word.to_ascii_lowercase();
            match &option[..] {
                _ if seen.contains(&option) => {
                    return Err(Error::quoting("ERR '", word, "' is given twice"));
                }
                b"key" => rule.key = Some(reader.next("a glob")?.into()),
                b"script" => rule.script = Some(reader.next("a glob")?.into()),
                b"client" => rule.client = Some(reader.next("a client's name")?.into()),
                b"node" => {
                    rule.node = Some(node_number(reader.next("a node's number")?, node_count)?)
                }
                b"skip" => rule.skip = whole(reader.next("a count")?, "a count", i64::MAX)? as u64,
                b"times" => {
                    rule.times = whole(reader.next("a count")?, "a count", i64::MAX)? as u64
                }
                _ => return Err(unexpected(word, OPTIONS)),
            }
            seen.push(option);
        }
        match rule.command {
            Some(row) if rule.script.is_some() && !row.flags.intersects(Flags::SCRIPT) => {
                Err(format!("ERR 'SCRIPT' can never match {}, which runs no script", row.title())
                    .into())
            }
            _ => Ok(rule),
        }
    }

    pub fn matches(&self, moment: Moment, request: &RequestInfo<'_>) -> bool {
        let is_command = |row: &Row| match row.name {
            "eval" => request.command.starts_with("eval") || request.command.starts_with("fcall"),
            "fcall" => request.command.starts_with("fcall"),
            "eval_ro" => matches!(request.command, "eval_ro" | "evalsha_ro" | "fcall_ro"),
            name => request
                .command
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('|')),
        };
        self.moment == moment
            && self.command.is_none_or(is_command)
            && self.node.is_none_or(|node| node == request.node)
            && self.client.as_ref().is_none_or(|name| name == request.client_name)
            && self
                .key
                .as_ref()
                .is_none_or(|pattern| request.keys.iter().any(|key| glob::matches(pattern, key)))
            && self.script.as_ref().is_none_or(|pattern| {
                request
                    .script
                    .into_iter()
                    .chain(request.function)
                    .any(|text| glob::matches(pattern, text))
            })
    }
}

struct Reader<'a> {
    words: &'a [&'a [u8]],
    previous: &'a [u8],
}

impl<'a> Reader<'a> {
    fn next(&mut self, wanted: &str) -> Result<&'a [u8], Error> {
        let missing =
            || Error::quoting(&format!("ERR expected {wanted} after '"), self.previous, "'");
        self.previous = self.words.split_off_first().ok_or_else(missing)?;
        Ok(self.previous)
    }
}

fn command(word: &[u8]) -> Result<Option<&'static Row>, Error> {
    match table::find_by_full_name(word) {
        None if word == b"*" => Ok(None),
        None => Err(unexpected(word, "a command that lockyard has, or *")),
        Some(row) if row.group == table::Group::Yard => {
            Err(Error::quoting("ERR no fault rule touches '", word, "'"))
        }
        row => Ok(row),
    }
}

fn action(reader: &mut Reader<'_>) -> Result<FaultAction, Error> {
    let word = reader.next(ACTIONS)?;
    Ok(match &word.to_ascii_lowercase()[..] {
        b"expire" => FaultAction::Expire,
        b"advance" => FaultAction::Advance(milliseconds(reader.next("milliseconds")?)?),
        b"delay" => FaultAction::Delay(Duration::from_millis(milliseconds(
            reader.next("milliseconds")?,
        )? as u64)),
        b"hold" => FaultAction::Hold,
        b"error" => {
            let text = reader.next("the error's text")?;
            let code = text.split(|byte| *byte == b' ').next().unwrap_or_default();
            let has_code = !code.is_empty() && code.iter().all(u8::is_ascii_uppercase);
            FaultAction::Error([if has_code { &b""[..] } else { b"ERR " }, text].concat())
        }
        b"disconnect" => FaultAction::Disconnect,
        _ => return Err(unexpected(word, ACTIONS)),
    })
}

pub fn unexpected(word: &[u8], wanted: &str) -> Error {
    Error::quoting(&format!("ERR expected {wanted}, not '"), word, "'")
}

pub fn whole(word: &[u8], wanted: &str, most: i64) -> Result<i64, Error> {
    parse_integer(word)
        .filter(|number| (0..=most).contains(number))
        .ok_or_else(|| unexpected(word, wanted))
}

pub fn milliseconds(word: &[u8]) -> Result<i64, Error> {
    whole(word, &format!("milliseconds, from 0 to {LATEST_MS}"), LATEST_MS)
}

pub fn node_number(word: &[u8], node_count: usize) -> Result<usize, Error> {
    let last = node_count as i64 - 1;
    Ok(whole(word, &format!("a node's number, from 0 to {last}"), last)? as usize)
}

/// Quoted as an inline command would be, where it needs it.
fn spell(word: &[u8]) -> String {
    let escaped = word.escape_ascii().to_string();
    if escaped.len() == word.len() && !word.is_empty() && !word.contains(&b' ') {
        escaped
    } else {
        format!("\"{escaped}\"")
    }
}
