//! `--audit-guard LOCK=DATA`: which lock a team says guards which data.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::subject::{id_in, words};
use crate::audit::text::printable;

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(Vec<u8>),
    /// `{name}`, or `*` with an empty name.
    Variable(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Guard {
    pub text: Vec<u8>,
    lock: Vec<Part>,
    data: Vec<Part>,
    /// Some data has matched it.
    pub is_used: bool,
}

type Bindings<'a> = SmallVec<[(&'a [u8], &'a [u8]); 2]>;

impl Guard {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let refuse = |why: &str| format!("audit-guard '{}': {why}", printable(text));
        let sides =
            text.split_once_str("=").filter(|(lock, data)| !lock.is_empty() && !data.is_empty());
        let (lock, data) = sides.ok_or_else(|| {
            refuse("it must be LOCK=DATA, such as 'lock:stock:{sku}=stock:{sku}'")
        })?;
        let (lock, data) = (parts(lock), parts(data));
        for part in &lock {
            match part {
                Part::Variable(name) if name.is_empty() => {
                    return Err(refuse("the lock must be one key; use {name} on both sides for *"));
                }
                Part::Variable(name) if !data.contains(part) => {
                    return Err(refuse(&format!("the data has no {{{}}}", printable(name))));
                }
                _ => {}
            }
        }
        Ok(Self { text: text.into(), lock, data, is_used: false })
    }

    pub fn matches_lock(&self, key: &[u8]) -> bool {
        bind(&self.lock, key).is_some()
    }

    /// The lock that guards this key, if this guard is about it.
    pub fn lock_for(&self, key: &[u8]) -> Option<Vec<u8>> {
        let bindings = bind(&self.data, key)?;
        let mut lock = Vec::new();
        for part in &self.lock {
            lock.extend_from_slice(match part {
                Part::Text(text) => text,
                Part::Variable(name) => bindings.iter().find(|(bound, _)| bound == name)?.1,
            });
        }
        Some(lock)
    }
}

/// Braces around anything but a name are text, so a hash tag is written `{{sku}}`.
fn parts(mut side: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some((&byte, rest)) = side.split_first() {
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let length = rest.iter().take_while(is_name).count();
        side = rest;
        match (byte, parts.last_mut()) {
            (b'*', _) => parts.push(Part::Variable(Vec::new())),
            (b'{', _) if length > 0 && rest.get(length) == Some(&b'}') => {
                parts.push(Part::Variable(rest[..length].into()));
                side = &rest[length + 1..];
            }
            (_, Some(Part::Text(text))) => text.push(byte),
            _ => parts.push(Part::Text(vec![byte])),
        }
    }
    parts
}

/// A variable ends where the text after it is first found, so nothing is tried twice.
fn bind<'a>(parts: &'a [Part], mut key: &'a [u8]) -> Option<Bindings<'a>> {
    let mut bindings = Bindings::new();
    for (index, part) in parts.iter().enumerate() {
        match part {
            Part::Text(text) => key = key.strip_prefix(&text[..])?,
            Part::Variable(name) => {
                let end = match &parts[index + 1..] {
                    [Part::Text(last)] => key.strip_suffix(&last[..])?.len(),
                    [Part::Text(next), ..] => key.find(next)?,
                    _ => key.len(),
                };
                bindings.push((name, &key[..end]));
                key = &key[end..];
            }
        }
    }
    key.is_empty().then_some(bindings)
}

/// The declaration for a lock and its data, with a variable for each id that they share.
pub fn suggest_guard(lock: &[u8], data: &[u8]) -> Vec<u8> {
    let data_ids: Vec<_> = words(data).filter_map(id_in).collect();
    let shared: Vec<_> = words(lock).filter_map(id_in).filter(|id| data_ids.contains(id)).collect();
    let spell = |key: &[u8]| {
        let (mut spelt, mut copied, mut last) = (Vec::new(), 0, None);
        for id in words(key).filter_map(id_in) {
            let Some(number) = shared.iter().position(|known| *known == id) else { continue };
            let start = id.as_ptr().addr() - key.as_ptr().addr();
            // The parts of a UUID are one id.
            let is_in_uuid = |byte: &u8| *byte == b'-' || byte.is_ascii_hexdigit();
            if last.is_none() || !(key[copied] == b'-' && key[copied..start].iter().all(is_in_uuid))
            {
                let name = if number == 0 { "{id}".into() } else { format!("{{id{number}}}") };
                spelt.extend(key[copied..start].iter().chain(name.as_bytes()));
            }
            (copied, last) = (start + id.len(), Some(number));
        }
        [&spelt, &key[copied..]].concat()
    };
    [spell(lock), spell(data)].join(&b'=')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_names_the_lock_of_a_key() {
        for (guard, key, lock) in [
            ("lock:stock:{sku}=stock:{sku}", "stock:7", Some("lock:stock:7")),
            ("lock:stock:{sku}=stock:{sku}", "price:7", None),
            ("{{user}}:lock={{user}}:cart:*", "{ada}:cart:3", Some("{ada}:lock")),
            ("lock:{b}:{a}={a}/{b}.json", "x/y.z.json", Some("lock:y.z:x")),
            ("lock=*", "anything", Some("lock")),
        ] {
            let found = Guard::parse(guard.as_bytes()).unwrap().lock_for(key.as_bytes());
            assert_eq!(found.as_deref(), lock.map(str::as_bytes), "{guard} on {key}");
        }
    }

    #[test]
    fn a_suggested_guard_has_a_variable_for_each_shared_id() {
        for (lock, data, guard) in [
            ("lock:stock:103", "stock:103", "lock:stock:{id}=stock:{id}"),
            ("lock:5f0c1b9e-41d7", "cart:5f0c1b9e-41d7", "lock:{id}=cart:{id}"),
            ("lock:5f0c1b9e-ace1", "cart:5f0c1b9e-ace1", "lock:{id}=cart:{id}"),
            ("lock", "total", "lock=total"),
        ] {
            assert_eq!(suggest_guard(lock.as_bytes(), data.as_bytes()).as_bstr(), guard);
        }
    }
}
