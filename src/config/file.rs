//! Reads `redis.conf`: one directive a line, in the quoting of inline commands.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::directive::{Directive, Effect, Values};
use super::error::{ConfigError, quoted};
use super::settings::{Config, MIB};
use crate::resp::split_words;
use crate::{glob, os};

/// A stock file, with all its comments, is a hundredth of this.
const FILE_BYTES_MAX: usize = 16 * MIB;
/// Ends a file that includes itself.
const INCLUDE_DEPTH_MAX: usize = 16;

impl Config {
    /// Does what the line `name values...` does in a file.
    pub fn set(&mut self, name: &[u8], values: &[&[u8]]) -> Result<(), ConfigError> {
        Loader::default().apply(self, name, values)
    }

    pub fn load_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let tls_port = self.tls.port;
        Loader::default().load(self, path)?;
        if self.tls.port != tls_port {
            self.tls.port_in_file = self.tls.port;
        }
        self.file = self.file.take().or_else(|| std::path::absolute(path).ok());
        Ok(())
    }
}

#[derive(Default)]
struct Loader {
    depth: usize,
    /// Passes over includes, so that a fuzzer's input opens no file.
    offline: bool,
}

impl Loader {
    fn load(&self, config: &mut Config, path: &Path) -> Result<(), ConfigError> {
        let name = quoted(path.as_os_str().as_encoded_bytes());
        let text = read_text(path)
            .map_err(|error| ConfigError::new(format!("cannot read {name}: {error}")))?;
        self.load_text(config, &name, &text)
    }

    fn load_text(&self, config: &mut Config, name: &str, text: &[u8]) -> Result<(), ConfigError> {
        lines(text).try_for_each(|(line, number)| {
            let place = format_args!("{name}, line {number}");
            self.load_line(config, line).map_err(|error| error.at(place))
        })
    }

    fn load_line(&self, config: &mut Config, line: &[u8]) -> Result<(), ConfigError> {
        let outcome = match split_words(line) {
            Some(words) => {
                let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
                self.apply(config, words[0], &words[1..])
            }
            None => Err(ConfigError::new("a quote is left open, or runs into the next word")),
        };
        outcome.map_err(|error| match line.fields().any(|word| word.starts_with(b"#")) {
            true => ConfigError::new(format!("{error} (a comment needs a line of its own)")),
            false => error,
        })
    }

    fn apply(&self, config: &mut Config, name: &[u8], values: &[&[u8]]) -> Result<(), ConfigError> {
        // A Sentinel's own file spells these directives in two words.
        if let [option, _] = values
            && name.eq_ignore_ascii_case(b"sentinel")
            && let Some(directive) = Directive::find(&[name, option].join(&b'-'))
        {
            return self.apply(config, directive.name.as_bytes(), &values[1..]);
        }
        let directive = Directive::find(name).ok_or_else(|| unknown(name))?;
        if let (Effect::Include, [pattern]) = (&directive.effect, values) {
            return self.include(config, &pattern.to_path_lossy());
        }
        directive.apply_line(config, values).map_err(|reason| {
            // Words too many may be the next line, and its password.
            let may_be_secret =
                directive.is_secret() || (directive.values == Values::One && values.len() > 1);
            let shown = if may_be_secret { &[] } else { values };
            let line = [&[name], shown].concat().join(&b' ');
            ConfigError::new(format!("{}: {reason}", quoted(&line)))
        })
    }

    fn include(&self, config: &mut Config, pattern: &Path) -> Result<(), ConfigError> {
        if self.depth == INCLUDE_DEPTH_MAX {
            return Err(ConfigError::new("includes nest too deeply: does a file include itself?"));
        }
        if self.offline {
            return Ok(());
        }
        let inner = Self { depth: self.depth + 1, offline: false };
        let paths = expand(config.directory.clone().unwrap_or_default(), pattern);
        paths.iter().try_for_each(|path| inner.load(config, path))
    }
}

pub fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    os::open_to_read(path).and_then(decode)
}

/// Those that are neither blank nor comments, with their numbers.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let lines = text.lines().flat_map(|line| line.split(|byte| *byte == b'\r'));
    let numbered = lines.map(<[u8]>::trim_ascii).zip(1..);
    numbered.filter(|(line, _)| !line.is_empty() && !line.starts_with(b"#"))
}

/// A byte order mark says the encoding. Without one the bytes stay as they are, as in Redis.
fn decode(source: impl Read) -> io::Result<Vec<u8>> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut text = Vec::new();
    if decoder.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut text)? > FILE_BYTES_MAX {
        return Err(io::Error::other(format!("it is over {} MiB", FILE_BYTES_MAX / MIB)));
    }
    if text.contains(&0) {
        return Err(io::Error::other("it has NUL bytes; save it as UTF-8 text"));
    }
    Ok(text)
}

/// The files that `pattern` matches from `start`, in order. Any part of it may have wildcards, and
/// then it may match none.
fn expand(start: PathBuf, pattern: &Path) -> Vec<PathBuf> {
    let has_wildcards = |text: &OsStr| text.as_encoded_bytes().find_byteset(b"*?[").is_some();
    if !has_wildcards(pattern.as_os_str()) {
        return vec![start.join(pattern)];
    }
    let mut paths = pattern.iter().fold(vec![start], |folders, part| {
        let within = |folder: PathBuf| match has_wildcards(part) {
            true => matching_entries(&folder, part.as_encoded_bytes()),
            false => vec![folder.join(part)],
        };
        folders.into_iter().flat_map(within).collect()
    });
    paths.retain(|path| path.exists());
    paths.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    paths
}

/// As in a shell, `[!a]` is any letter but `a`, and only a dot matches a name's leading dot.
fn matching_entries(folder: &Path, pattern: &[u8]) -> Vec<PathBuf> {
    let pattern = pattern.replace("[!", "[^");
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    (entries.map(|entry| entry.file_name()))
        .filter(|name| pattern.starts_with(b".") || !name.as_encoded_bytes().starts_with(b"."))
        .filter(|name| glob::matches(&pattern, name.as_encoded_bytes()))
        .map(|name| folder.join(name))
        .collect()
}

fn unknown(name: &[u8]) -> ConfigError {
    const EDITS_MAX: usize = 2;
    let given = name.to_str_lossy().to_lowercase();
    let nearest = (Directive::all().flat_map(Directive::names))
        .filter(|known| known.len().abs_diff(given.len()) <= EDITS_MAX)
        .map(|known| (strsim::osa_distance(&given, known), known))
        .filter(|(edits, _)| *edits <= EDITS_MAX)
        .min_by_key(|(edits, _)| *edits);
    let hint = nearest.map_or(String::new(), |(_, known)| format!("; did you mean '{known}'?"));
    ConfigError::new(format!("unknown directive {}{hint}", quoted(name)))
}

/// Loads any bytes as a file. An error must be one line, and values must read back unchanged.
#[cfg(any(test, fuzzing))]
pub fn fuzz(data: &[u8]) {
    let Ok(text) = decode(data) else { return };
    let mut config = Config::default();
    let loaded = Loader { depth: 0, offline: true }.load_text(&mut config, "input", &text);
    if let Err(error) = loaded.and_then(|()| config.validate()) {
        return assert!(!error.to_string().contains(char::is_control), "{error:?}");
    }
    config.warnings();
    for directive in Directive::all().filter(|row| row.values != Values::Words) {
        let value = directive.print(&config);
        if let Ok(changed) = config.changed(&[[directive.name.as_bytes(), &value]]) {
            assert_eq!(directive.print(&changed), value, "{}", directive.name);
        }
    }
}
