//! What `SLOWLOG` shows.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::config::SlowLogOptions;

pub struct SlowCommand {
    pub unix_seconds: i64,
    pub micros: u64,
    pub client_address: String,
    pub client_name: Bytes,
}

pub struct Entry {
    pub id: usize,
    pub command: SlowCommand,
    /// The request, cut short.
    pub words: Vec<Vec<u8>>,
}

#[derive(Default)]
struct State {
    /// Newest first.
    entries: VecDeque<Arc<Entry>>,
    next_id: usize,
}

#[derive(Default)]
pub struct SlowLog(Mutex<State>);

impl SlowLog {
    pub fn add(&self, command: SlowCommand, request: &[&[u8]], options: &SlowLogOptions) {
        let words = shortened(request, options);
        let State { entries, next_id } = &mut *self.0.lock();
        entries.push_front(Arc::new(Entry { id: *next_id, command, words }));
        entries.truncate(options.entries_max);
        *next_id += 1;
    }

    pub fn newest(&self, count: usize) -> Vec<Arc<Entry>> {
        self.0.lock().entries.iter().take(count).cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.0.lock().entries.len()
    }

    pub fn clear(&self) {
        self.0.lock().entries.clear();
    }
}

fn shortened(request: &[&[u8]], options: &SlowLogOptions) -> Vec<Vec<u8>> {
    let fits = request.len() <= options.words_max;
    let (kept, dropped) =
        request.split_at(if fits { request.len() } else { options.words_max - 1 });
    let kept = kept.iter().map(|word| match word.split_at_checked(options.word_bytes_max) {
        None | Some((_, [])) => word.to_vec(),
        Some((start, rest)) => {
            [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
    });
    kept.chain((!fits).then(|| format!("... ({} more arguments)", dropped.len()).into())).collect()
}
