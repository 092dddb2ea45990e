//! Applying rules to a user, in order.

use bytes::Bytes;

use super::command_rules;
use super::error::{Cause, RuleError};
use crate::config::Config;
use crate::node::acl::{KeyPermission, Patterns, Selector, User, hash_password};
use crate::resp::split_words;

const HASH_DIGITS: usize = 64;

#[derive(Clone, Copy)]
pub struct RuleReader {
    /// Whether a new selector has every channel.
    all_channels: bool,
}

/// Whether a name or pattern can stand in a line of an ACL file.
pub fn is_plain_word(word: &[u8]) -> bool {
    !word.iter().any(|byte| matches!(byte, b'\0' | b'\t'..=b'\r' | b' '))
}

impl RuleReader {
    pub fn new(config: &Config) -> Self {
        Self { all_channels: config.acl.all_channels_by_default }
    }

    /// It is off, and may do nothing.
    pub fn new_user(self, name: &[u8]) -> User {
        User { name: Bytes::copy_from_slice(name), root: self.new_selector(), ..User::default() }
    }

    fn new_selector(self) -> Selector {
        let channels = if self.all_channels { Patterns::All } else { Patterns::default() };
        Selector { channels, ..Selector::default() }
    }

    pub fn apply(self, mut user: User, words: &[impl AsRef<[u8]>]) -> Result<User, RuleError> {
        for rule in join_selectors(words)? {
            if let Err(cause) = self.apply_to_user(&mut user, &rule) {
                return Err(RuleError { rule, cause });
            }
        }
        Ok(user)
    }

    fn apply_to_user(self, user: &mut User, rule: &[u8]) -> Result<(), Cause> {
        match (&rule.to_ascii_lowercase()[..], rule) {
            (b"", _) => {}
            (b"on", _) => user.enabled = true,
            (b"off", _) => user.enabled = false,
            (b"sanitize-payload", _) => user.skips_sanitizing = false,
            (b"skip-sanitize-payload", _) => user.skips_sanitizing = true,
            (b"nopass", _) => (user.no_password, user.password_hashes) = (true, [].into()),
            (b"resetpass", _) => (user.no_password, user.password_hashes) = (false, [].into()),
            (b"clearselectors", _) => user.selectors.clear(),
            (b"reset", _) => *user = self.new_user(&user.name),
            (_, [b'>', password @ ..]) => add_password(user, hash_password(password)),
            (_, [b'#', hash @ ..]) => add_password(user, checked_hash(hash)?.into()),
            (_, [b'<', password @ ..]) => remove_password(user, &hash_password(password))?,
            (_, [b'!', hash @ ..]) => remove_password(user, checked_hash(hash)?)?,
            (_, [b'(', inner @ .., b')']) => {
                let mut selector = self.new_selector();
                for rule in split_words(inner).ok_or(Cause::Syntax)? {
                    apply_to_selector(&mut selector, &rule)?;
                }
                user.selectors.push(selector);
            }
            _ => apply_to_selector(&mut user.root, rule)?,
        }
        Ok(())
    }
}

/// A selector may come in several words, from the one that opens it to one that closes it.
fn join_selectors(words: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>, RuleError> {
    let (mut rules, mut words) = (Vec::new(), words.iter().map(AsRef::as_ref));
    while let Some(first) = words.next() {
        let mut rule = first.to_vec();
        while rule.starts_with(b"(") && !rule.ends_with(b")") {
            let open = || RuleError { rule: first.into(), cause: Cause::OpenSelector };
            rule.push(b' ');
            rule.extend(words.next().ok_or_else(open)?);
        }
        rules.push(rule);
    }
    Ok(rules)
}

fn checked_hash(hash: &[u8]) -> Result<&[u8], Cause> {
    let is_hex = hash.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    if is_hex && hash.len() == HASH_DIGITS { Ok(hash) } else { Err(Cause::BadHash) }
}

fn add_password(user: &mut User, hash: Vec<u8>) {
    user.password_hashes.insert(hash);
    user.no_password = false;
}

fn remove_password(user: &mut User, hash: &[u8]) -> Result<(), Cause> {
    user.password_hashes.shift_remove(hash).then_some(()).ok_or(Cause::NoSuchPassword)
}

fn apply_to_selector(selector: &mut Selector, rule: &[u8]) -> Result<(), Cause> {
    match (&rule.to_ascii_lowercase()[..], rule) {
        (b"allkeys" | b"~*", _) => selector.keys = Patterns::All,
        (b"resetkeys", _) => selector.keys = Patterns::default(),
        (b"allchannels" | b"&*", _) => selector.channels = Patterns::All,
        (b"resetchannels", _) => selector.channels = Patterns::default(),
        (b"allcommands", _) => command_rules::apply(&mut selector.commands, true, b"@all")?,
        (b"nocommands", _) => command_rules::apply(&mut selector.commands, false, b"@all")?,
        (_, [b'~' | b'%', ..]) => {
            let Patterns::Only(patterns) = &mut selector.keys else {
                return Err(Cause::KeyAfterAll);
            };
            let (pattern, permission) = key_pattern(rule).ok_or(Cause::Syntax)?;
            *patterns.entry(pattern.into()).or_insert(permission) |= permission;
        }
        (_, [b'&', pattern @ ..]) => match &mut selector.channels {
            Patterns::All => return Err(Cause::ChannelAfterAll),
            Patterns::Only(_) if !is_plain_word(pattern) => return Err(Cause::Syntax),
            Patterns::Only(patterns) => _ = patterns.insert(pattern.into(), ()),
        },
        (_, [sign @ (b'+' | b'-'), name @ ..]) => {
            command_rules::apply(&mut selector.commands, *sign == b'+', name)?;
            if !is_plain_word(name) {
                return Err(Cause::Syntax);
            }
        }
        _ => return Err(Cause::Syntax),
    }
    Ok(())
}

/// From `~pattern`, or `%R~pattern` with `R`, `W` or both.
fn key_pattern(rule: &[u8]) -> Option<(&[u8], KeyPermission)> {
    let mut parts = rule.splitn(2, |byte| *byte == b'~');
    let permission = match &parts.next()?.to_ascii_uppercase()[..] {
        b"%R" => KeyPermission::READ,
        b"%W" => KeyPermission::WRITE,
        b"" | b"%RW" | b"%WR" => KeyPermission::all(),
        _ => return None,
    };
    let pattern = parts.next().unwrap_or_default();
    is_plain_word(pattern).then_some((pattern, permission))
}
