//! What each thread's present call has read. Under contention, other threads' steps come between a
//! read and its write, and push it out of the key's own few.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::audit::event::{Caller, DataAccess, KeyId, ThreadId};

/// Past it they are all forgotten.
const THREADS_MAX: usize = 4096;
/// For each thread. A call writes soon after it reads.
const KEYS_MAX: usize = 4;

#[derive(Default)]
pub struct CallReads(HashMap<ThreadId, SmallVec<[(KeyId, DataAccess); 1]>>);

impl CallReads {
    /// For a call's first write to some data, gives that call's latest read of it.
    #[cold]
    pub fn note(&mut self, key: KeyId, access: &DataAccess) -> Option<DataAccess> {
        if self.0.len() == THREADS_MAX {
            self.clear();
        }
        let latest = self.0.entry(access.caller.thread?).or_default();
        latest.retain(|(_, earlier)| earlier.caller.is_same_call(access.caller));
        let place = latest.iter().position(|(known, earlier)| {
            *known == key && earlier.fields.may_overlap(&access.fields)
        });
        match place.map(|place| &mut latest[place].1) {
            Some(earlier) if earlier.is_read() => {
                Some(std::mem::replace(earlier, *access)).filter(|_| !access.is_read())
            }
            Some(_) => None,
            None => {
                if latest.len() == KEYS_MAX {
                    latest.remove(0);
                }
                latest.push((key, *access));
                None
            }
        }
    }

    #[inline]
    pub fn forget(&mut self, key: KeyId, caller: Caller) {
        if let Some(latest) = caller.thread.and_then(|thread| self.0.get_mut(&thread)) {
            latest.retain(|(known, _)| *known != key);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
