//! The users that the settings give: `requirepass`, `user` directives, or an ACL file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use super::rules::{RuleReader, is_plain_word};
use crate::config::{self, Config, quoted};
use crate::node::acl::{DEFAULT_USER, User, UserMap};

/// What each node starts with. The error holds no password.
pub fn configured_users(config: &Config) -> Result<UserMap, String> {
    if let Some(path) = &config.acl.file {
        return read_file(config, path);
    }
    let mut users = UserMap::new();
    for words in &config.acl.users {
        let (name, rules) = words.split_first().ok_or("'user' needs a name, and then its rules")?;
        add_user(&mut users, RuleReader::new(config), name, rules)
            .map_err(|reason| format!("user {}: {reason}", quoted(first_word(name))))?;
    }
    Ok(with_default(users, &config.password))
}

/// As in Redis, `requirepass` counts for nothing beside a file.
pub fn read_file(config: &Config, path: &Path) -> Result<UserMap, String> {
    let name = path.to_string_lossy().escape_debug().to_string();
    let text = config::read_text(&config.in_directory(path))
        .map_err(|error| format!("Error loading ACLs, opening file '{name}': {error}"))?;
    read_lines(RuleReader::new(config), &text)
        .map_err(|(line, reason)| format!("{name}:{line}: {reason}."))
}

/// The error has the number of the first line that is wrong.
pub(super) fn read_lines(reader: RuleReader, text: &[u8]) -> Result<UserMap, (usize, String)> {
    let mut users = UserMap::new();
    for (line, number) in config::lines(text) {
        let words: Vec<_> = line.fields_with(|letter| letter.is_ascii_whitespace()).collect();
        match &words[..] {
            [keyword, name, rules @ ..] if keyword.eq_ignore_ascii_case(b"user") => {
                add_user(&mut users, reader, name, rules)
            }
            _ => Err("should start with user keyword followed by the username".into()),
        }
        .map_err(|reason| (number, reason))?;
    }
    Ok(with_default(users, b""))
}

/// Replaces the file whole, or leaves it as it was. Only its owner can read the new one.
pub fn write_file(path: &Path, users: &[Arc<User>]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    users.iter().try_for_each(|user| file.write_all(&[&user.saved_line()[..], b"\n"].concat()))?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn add_user(
    users: &mut UserMap,
    reader: RuleReader,
    name: &[u8],
    rules: &[impl AsRef<[u8]>],
) -> Result<(), String> {
    if !is_plain_word(name) {
        return Err("Usernames can't contain spaces or null characters".into());
    }
    if users.contains_key(name) {
        return Err(format!("Duplicate user {} found", quoted(name)));
    }
    let user =
        reader.apply(reader.new_user(name), rules).map_err(|error| error.without_secrets())?;
    users.insert(user.name.clone(), Arc::new(user));
    Ok(())
}

fn with_default(mut users: UserMap, password: &[u8]) -> UserMap {
    users.entry(DEFAULT_USER.into()).or_insert_with(|| Arc::new(User::new_default(password)));
    users
}

/// A name with spaces is likely a whole line in quotes, password and all.
fn first_word(name: &[u8]) -> &[u8] {
    name.fields().next().unwrap_or_default()
}
