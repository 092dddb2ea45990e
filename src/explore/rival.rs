//! The server as a client of its own: it takes a lock as the real client does, and releases it so.

use std::sync::Arc;
use std::time::Instant;

use bstr::ByteSlice;

use super::request::Request;
use crate::audit::{TokenKind, is_time, token_kind};
use crate::client::{self, Step};
use crate::node::clients::Origin;
use crate::node::control::Control;
use crate::node::topology::ListenerRole;
use crate::resp::{Protocol, Reply};
use crate::yard::Yard;

/// In place of a client's address, in reports too.
pub const ADDRESS: &str = "the rival";

pub type Words = Vec<Vec<u8>>;

/// Runs it on a node, in this database. What came of it is in the trace.
pub fn send(yard: &Arc<Yard>, node: usize, db: usize, request: &Words) {
    let origin = Origin {
        address: ADDRESS.into(),
        local_address: String::new(),
        local_socket: None,
        is_loopback: true,
        is_tls: false,
        descriptor: -1,
    };
    let control: Arc<dyn Control> = yard.clone();
    let Some(node) = yard.nodes.get(node) else { return };
    let Ok(mut client) = client::accept(node, &control, origin, ListenerRole::Master) else {
        return;
    };
    let password = &node.config().password;
    let log_in = (!password.is_empty()).then(|| vec![b"AUTH".into(), password.clone()]);
    let select = (db > 0).then(|| vec![b"SELECT".into(), db.to_string().into()]);
    for words in log_in.iter().chain(&select).chain([request]) {
        client.input().extend(Reply::encode(Protocol::Resp2, |out| out.bulks(words)));
    }
    while matches!(client.run(Instant::now(), &|| false), Step::Yield) {}
    client.leave();
}

/// The client's own attempt, as another process running the same code would send it.
pub fn take(attempt: &Request, first_token: &[u8], first_attempt: &Request) -> Words {
    let mut words = attempt.words.clone();
    if attempt.command == "lock.acquire" {
        // Without its `WAIT`.
        words.truncate(3);
    } else if matches!(token_kind(first_token), TokenKind::Random | TokenKind::Label) {
        let places = first_attempt.words.iter().zip(&mut words).skip(2);
        for (first, word) in places {
            let is_token = first.contains_str(first_token)
                || (token_kind(first) == TokenKind::Random && first_token.contains_str(first));
            if is_token && !attempt.names(word) {
                change_token(word);
            }
        }
    }
    words
}

/// Changes the longest run of letters and digits, so that any wrapping by a serializer stays whole.
/// Of a time, only the fraction changes, since it may be the lock's deadline.
fn change_token(word: &mut [u8]) {
    let fraction = word.find_byte(b'.').filter(|_| is_time(word)).unwrap_or(0);
    let runs = word[fraction..].split_mut(|byte| !byte.is_ascii_alphanumeric()).rev();
    for byte in runs.max_by_key(|run| run.len()).into_iter().flatten().rev().take(8) {
        *byte = match *byte {
            b'9' => b'1',
            b'f' => b'a',
            b'F' => b'A',
            b'z' => b'g',
            b'Z' => b'G',
            other => other + 1,
        };
    }
}

/// The first run's release, with the keys and the token of today's take.
pub fn release(first_release: &Request, first_take: &Request, take: &Words) -> Words {
    let pairs = first_take.words.iter().zip(take).skip(first_take.first_argument());
    let changes: Vec<_> = pairs.filter(|(old, new)| old != new && !old.is_empty()).collect();
    let rewrite = |word: &Vec<u8>| {
        if let Some((_, new)) = changes.iter().find(|(old, _)| *old == word) {
            return new.to_vec();
        }
        let is_key = first_release.names(word);
        let related = changes.iter().filter(|(old, _)| is_key && first_take.names(old));
        let mut ids = related.map(|(old, new)| differing_ends(old, new));
        let id = ids.find(|(old, _)| !old.is_empty() && word.contains_str(old));
        id.map_or_else(|| word.clone(), |(old, new)| word.replace(old, new))
    };
    let (name, arguments) = first_release.words.split_at(first_release.first_argument());
    name.iter().cloned().chain(arguments.iter().map(rewrite)).collect()
}

/// Two keys less the segments that they start with alike, which their helper keys may not have.
fn differing_ends<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let alike = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let start = old[..alike].rfind_byte(b':').map_or(0, |colon| colon + 1);
    (&old[start..], &new[start..])
}
