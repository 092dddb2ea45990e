//! Reading ahead in a pipeline, to tell the store which keys will be wanted.

use smallvec::SmallVec;

use super::buffers::Input;
use crate::command::table::{self, Flags};
use crate::resp::parse_plain;
use crate::store::Store;

/// About as many loads as a processor has under way at once.
const KEYS_AHEAD: usize = 16;
/// Reading ahead stops at a longer request.
const WORDS_MAX: usize = 32;

/// It lasts for one turn of a connection.
#[derive(Default)]
pub struct Prefetcher {
    /// The position in the input at which to read ahead again.
    next_position: u64,
}

impl Prefetcher {
    #[inline]
    pub fn stay_ahead(&mut self, input: &Input, store: &Store, db: usize) {
        if input.position() >= self.next_position && !input.unread().is_empty() {
            let bytes = store.outgrows_cache().then(|| read_ahead(input.unread(), store, db));
            self.next_position =
                bytes.flatten().map_or(u64::MAX, |bytes| input.position() + bytes as u64);
        }
    }
}

/// Gives how many bytes it has read, or `None` if reading on is not worth its cost.
#[inline(never)]
fn read_ahead(input: &[u8], store: &Store, db: usize) -> Option<usize> {
    let (mut keys, mut words) = (SmallVec::<[&[u8]; 2 * KEYS_AHEAD]>::new(), [&b""[..]; WORDS_MAX]);
    let mut read = 0;
    for requests in 1..=KEYS_AHEAD {
        let Some((count, bytes)) = parse_plain(&input[read..], &mut words) else { break };
        let args = &words[..count];
        let row = table::find(args.first()?).filter(|row| row.takes(count))?;
        // A script names every key that it may use, and mostly the same ones each time.
        if !row.flags.intersects(Flags::SCRIPT) {
            for key in row.keys.of(args) {
                keys.extend((keys.last() != Some(&key)).then_some(key));
            }
        }
        read += bytes;
        // Requests that keep to one key, or have none, do not wait for memory.
        if keys.len() >= KEYS_AHEAD || requests > 2 * keys.len() + 1 {
            break;
        }
    }
    (keys.len() > 1).then(|| store.prefetch(db, &keys)).map(|()| read)
}
