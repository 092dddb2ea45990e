//! A request's words, borrowed or kept.

/// A request's words, the command name first, borrowed from the read buffer.
pub type Args<'a> = smallvec::SmallVec<[&'a [u8]; 12]>;

/// A request kept for later: queued in a transaction, blocked, or held by a fault rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedArgs {
    pub(super) bytes: Vec<u8>,
    pub(super) ends: Vec<usize>,
}

impl OwnedArgs {
    pub fn new(args: &[&[u8]]) -> Self {
        let ends = args.iter().scan(0, |end, arg| {
            *end += arg.len();
            Some(*end)
        });
        Self { bytes: args.concat(), ends: ends.collect() }
    }

    pub fn args(&self) -> Args<'_> {
        self.iter().collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.ends.as_slice())
    }
}
