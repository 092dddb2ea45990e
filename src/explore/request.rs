//! A client's request, in the terms in which two runs are compared.

use std::sync::Arc;

use bstr::ByteSlice;
use xxhash_rust::xxh3::Xxh3;

use crate::audit::{printable, shape_of};
use crate::node::control::StagedRequest;
use crate::node::sender::{Code, Sender};

/// A longer word is data, and only its start is kept.
const WORD_BYTES_MAX: usize = 4096;
/// Of a request, and of the requests in a transaction.
const WORDS_MAX: usize = 256;
/// They tell a `SET` that takes a lock from one that renews it, or stores data.
const SET_CONDITIONS: [&[u8]; 5] = [b"nx", b"xx", b"ifeq", b"ifdeq", b"get"];

/// A part of a value that has as many digits is a time or a random id, and new in each run.
const ID_DIGITS_MIN: usize = 10;

/// The same for all requests that do the same thing to whichever keys: a command, or one script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signature(u64);

/// What a request did to one key, with that key's ids left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// With its values as they were, but for the times and random ids in them.
    pub exact: u64,
    /// With the numbers and ids in its values left out too.
    pub loose: u64,
}

/// Who sent a request, as a test package tells it.
#[derive(Debug, Default)]
pub struct Caller {
    /// `None` for a library's own threads.
    pub thread: Option<Box<[u8]>>,
    pub call: Option<Box<[u8]>>,
    pub code: Code,
    /// `OrderService.java:66`.
    pub site: Option<String>,
    /// The line that called the function of `site`, or 0.
    pub outer_line: u32,
    /// The library's entry point, and then the user's functions.
    pub methods: String,
}

impl Caller {
    fn new(sender: &Sender) -> Self {
        let known = |text: &[u8]| (!text.is_empty()).then(|| text.into());
        let site = || format!("{}:{}", printable(&sender.file), sender.line);
        Self {
            thread: known(&sender.thread),
            call: known(&sender.call),
            code: sender.code,
            site: (!sender.file.is_empty()).then(site),
            outer_line: sender.outer_line,
            methods: printable(&sender.methods),
        }
    }

    /// `None` unless both are known.
    pub fn is_same_thread(&self, other: &Self) -> Option<bool> {
        Some(self.thread.as_ref()? == other.thread.as_ref()?)
    }

    /// Whether both came from one call of the test's into the application. `None` if that is unknown.
    pub fn is_same_call(&self, other: &Self) -> Option<bool> {
        let is_same = self.call.as_ref()? == other.call.as_ref()?;
        (self.thread == other.thread).then_some(is_same)
    }

    pub fn is_of_the_test(&self) -> bool {
        matches!(self.code, Code::Setup | Code::Test)
    }
}

#[derive(Default)]
pub struct Request {
    /// The table's name, such as `evalsha`.
    pub command: &'static str,
    /// A script that the node knows is here as `EVAL` and its text, however it was sent.
    pub words: Vec<Vec<u8>>,
    pub keys: Vec<Vec<u8>>,
    pub db: usize,
    pub signature: Signature,
    pub caller: Arc<Caller>,
    /// For `EXEC`, what it runs.
    queued: Vec<Request>,
    /// It is an `EXEC` after a `WATCH`.
    pub is_watched: bool,
}

impl Request {
    pub fn new(staged: &StagedRequest<'_>) -> Self {
        let info = staged.info;
        let kept = |words: &[&[u8]]| -> Vec<Vec<u8>> {
            let clipped = |word: &&[u8]| word[..word.len().min(WORD_BYTES_MAX)].to_vec();
            words.iter().take(WORDS_MAX).map(clipped).collect()
        };
        let mut words = kept(staged.args);
        let mut signature = Xxh3::new();
        match (info.script.filter(|_| info.function.is_none()), info.function) {
            (Some(source), _) => {
                signature.update(sha1_smol::Sha1::from(source).digest().to_string().as_bytes());
                (words[0], words[1]) = (b"EVAL".into(), source.into());
            }
            (None, _) if staged.is_unknown_script => {
                signature.update(&words[1].to_ascii_lowercase())
            }
            (None, Some(function)) => signature.update(&[b"fcall ", function].concat()),
            (None, None) => signature.update(info.command.as_bytes()),
        }
        if info.command == "set" {
            let is_given =
                |name: &&[u8]| words[3..].iter().any(|word| word.eq_ignore_ascii_case(name));
            SET_CONDITIONS.into_iter().filter(is_given).for_each(|name| signature.update(name));
        }
        Self {
            command: info.command,
            words,
            keys: kept(info.keys),
            db: info.db,
            signature: Signature(signature.digest()),
            caller: Arc::new(staged.sender.map(Caller::new).unwrap_or_default()),
            ..Self::default()
        }
    }

    /// Adds to a transaction that is being put together.
    pub fn queue(queued: &mut Vec<Self>, request: Self) {
        if queued.len() < WORDS_MAX {
            queued.push(request);
        }
    }

    /// An `EXEC` is known by what it runs.
    pub fn running(mut self, queued: Vec<Self>, is_watched: bool) -> Self {
        let mut signature = Xxh3::new();
        for request in queued.iter().chain([&self]) {
            signature.update(&request.signature.0.to_le_bytes());
        }
        if let Some(told) = queued.iter().find(|request| request.caller.site.is_some()) {
            self.caller = told.caller.clone();
        }
        Self { signature: Signature(signature.digest()), queued, is_watched, ..self }
    }

    pub fn is_script(&self) -> bool {
        self.command.starts_with("eval") || self.command.starts_with("fcall")
    }

    pub fn is_by_digest(&self) -> bool {
        self.command.starts_with("evalsha")
    }

    /// The index of its first word that is not its name or its script.
    pub fn first_argument(&self) -> usize {
        if self.is_script() { 2 } else { 1 }
    }

    pub fn names(&self, key: &[u8]) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    /// Whether it carries this token.
    pub fn bears(&self, token: &[u8]) -> bool {
        let mut words = self.queued.iter().chain([self]).flat_map(|one| one.words.iter().skip(2));
        !token.is_empty() && words.any(|word| word.contains_str(token))
    }

    pub fn fingerprint(&self, key: &[u8]) -> Fingerprint {
        let (mut exact, mut loose) = (Xxh3::new(), Xxh3::new());
        let mut add = |exactly: &[u8], loosely: &[u8]| {
            for (hasher, word) in [(&mut exact, exactly), (&mut loose, loosely)] {
                hasher.update(word);
                hasher.update(b"\0");
            }
        };
        let shape = shape_of(key);
        add(&shape, &shape);
        let is_about_it =
            |one: &&Self| one.is_script() || (one.names(key) && one.queued.is_empty());
        for request in self.queued.iter().chain([self]).filter(is_about_it) {
            let signature = request.signature.0.to_le_bytes();
            add(&signature, &signature);
            for word in request.words.iter().skip(request.first_argument()) {
                let shape = shape_of(word.strip_prefix(b"-").unwrap_or(word));
                let exactly = if request.names(word) { shape.clone() } else { without_ids(word) };
                add(&exactly, &shape);
            }
        }
        Fingerprint { exact: exact.digest(), loose: loose.digest() }
    }
}

fn without_ids(word: &[u8]) -> Vec<u8> {
    let is_in_id = |byte: &u8| byte.is_ascii_alphanumeric() || b"-.:".contains(byte);
    let is_id =
        |part: &[u8]| part.iter().filter(|byte| byte.is_ascii_digit()).count() >= ID_DIGITS_MIN;
    let parts = word.chunk_by(|one, next| is_in_id(one) == is_in_id(next));
    parts.filter(|part| !is_id(part)).flatten().copied().collect()
}
