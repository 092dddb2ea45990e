//! One user: how it logs in, and its selectors.

use bstr::ByteSlice;
use bytes::Bytes;
use indexmap::IndexSet;
use ring::digest::{SHA256, digest};

use super::selector::{KeyPermission, Patterns, Selector};

pub const DEFAULT_USER: &[u8] = b"default";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub name: Bytes,
    pub enabled: bool,
    /// Any password will do.
    pub no_password: bool,
    /// Only read back: every payload is checked here.
    pub skips_sanitizing: bool,
    pub password_hashes: IndexSet<Vec<u8>>,
    /// What the rules outside parentheses make.
    pub root: Selector,
    pub selectors: Vec<Selector>,
}

/// SHA-256, in lower-case hex.
pub fn hash_password(password: &[u8]) -> Vec<u8> {
    hex::encode(digest(&SHA256, password)).into()
}

impl User {
    /// `default` as it is until rules change it. An empty password is none.
    pub fn new_default(password: &[u8]) -> Self {
        let (name, root) = (DEFAULT_USER.into(), Selector::unrestricted());
        let mut user = Self { name, enabled: true, root, ..Self::default() };
        user.require_password(password);
        user
    }

    /// What `requirepass` does.
    pub fn require_password(&mut self, password: &[u8]) {
        self.no_password = password.is_empty();
        self.password_hashes.clear();
        self.password_hashes.extend((!self.no_password).then(|| hash_password(password)));
    }

    /// Whether it takes no password to be this user.
    pub fn is_open(&self) -> bool {
        self.enabled && self.no_password
    }

    pub fn accepts(&self, password: &[u8]) -> bool {
        let given = hash_password(password);
        let is_given = |hash: &Vec<u8>| constant_time_eq::constant_time_eq(hash, &given);
        self.enabled && (self.no_password || self.password_hashes.iter().any(is_given))
    }

    pub fn all_selectors(&self) -> impl Iterator<Item = &Selector> {
        std::iter::once(&self.root).chain(&self.selectors)
    }

    pub fn is_unrestricted(&self) -> bool {
        self.all_selectors().any(Selector::is_unrestricted)
    }

    pub fn may_listen_to(&self, name: &[u8], is_pattern: bool) -> bool {
        self.all_selectors().any(|selector| selector.allows_channel(name, is_pattern))
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.enabled { "on" } else { "off" }];
        flags.extend(self.no_password.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    /// As `line`, but sure to load. That spells `%RW~*` as `~*`, which no pattern may follow.
    pub fn saved_line(&self) -> Vec<u8> {
        let mut user = self.clone();
        for selector in std::iter::once(&mut user.root).chain(&mut user.selectors) {
            if selector.allows_any_key(KeyPermission::all()) {
                selector.keys = Patterns::All;
            }
        }
        user.line()
    }

    /// As `ACL LIST` gives it.
    pub fn line(&self) -> Vec<u8> {
        let mut words = vec![b"user".to_vec(), self.name.to_vec(), self.flags().join(" ").into()];
        words.extend(self.password_hashes.iter().map(|hash| [b"#", &hash[..]].concat()));
        words.push(self.root.rules());
        words.extend(self.selectors.iter().map(in_parentheses));
        words.join(&b' ')
    }
}

/// Quotes the rules that would else be read as a quotation, or as the selector's end.
fn in_parentheses(selector: &Selector) -> Vec<u8> {
    let rules = selector.rules();
    let rules = rules.split_str(" ").map(|rule| {
        let is_plain = rule.find_byteset(b"\"'").is_none() && !rule.ends_with(b")");
        if is_plain { rule.to_vec() } else { format!("\"{}\"", rule.escape_ascii()).into() }
    });
    [b"(", &bstr::join(" ", rules)[..], b")"].concat()
}
