//! Keeping passwords out of `MONITOR` and the slow log.

use crate::command::args;
use crate::command::table::resolve;
use crate::config::Directive;

const REDACTED: &[u8] = b"(redacted)";

pub fn redacted<'a>(request: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut shown = request.to_vec();
    let mut rest = &mut shown[..];
    while !rest.is_empty() {
        let inner_start = match resolve(rest).map_or("", |row| row.name) {
            // These hold another request.
            "acl|dryrun" => 3,
            "command|getkeys" | "command|getkeysandflags" => 2,
            name => {
                redact(name, rest);
                break;
            }
        };
        rest = rest.get_mut(inner_start..).unwrap_or_default();
    }
    shown
}

fn redact(name: &str, words: &mut [&[u8]]) {
    match name {
        "auth" => words[1..].fill(REDACTED),
        "acl|setuser" | "acl|getuser" | "acl|deluser" => words[2..].fill(REDACTED),
        // From the end, so that a user or a client named `auth` hides nothing from us.
        "hello" => {
            for at in (1..words.len()).rev() {
                if args::is(words[at], "auth") {
                    words[at + 1..].iter_mut().take(2).for_each(|word| *word = REDACTED);
                }
            }
        }
        "config|set" => {
            for [name, value] in words[2..].as_chunks_mut().0 {
                if Directive::find(name).is_some_and(Directive::is_secret) {
                    *value = REDACTED;
                }
            }
        }
        _ => {}
    }
}
