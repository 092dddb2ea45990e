//! Lets the VM take over from a plan that has already run commands.

use super::heap::Buffers;
use crate::resp::Reply;
use crate::script::host::Host;

/// Answers the VM's first commands with the replies that the plan got, and runs only later ones.
/// A planned script depends on nothing else, so the VM comes to just where the plan stopped.
pub struct Replay<'a> {
    host: &'a mut dyn Host,
    record: &'a Buffers,
    calls: usize,
    start: usize,
}

impl<'a> Replay<'a> {
    pub fn new(record: &'a Buffers, host: &'a mut dyn Host) -> Self {
        Self { host, record, calls: 0, start: 0 }
    }
}

impl Host for Replay<'_> {
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply) {
        let Buffers { replies, reply_ends, .. } = self.record;
        let Some(&end) = reply_ends.get(self.calls) else { return self.host.call(args, reply) };
        self.calls += 1;
        reply.raw(&replies.bytes()[std::mem::replace(&mut self.start, end)..end]);
        if self.calls == reply_ends.len() && replies.overflowed() {
            reply.overflow();
        }
    }

    fn check(&self, args: &[&[u8]]) -> Result<bool, Vec<u8>> {
        self.host.check(args)
    }

    fn is_killed(&mut self) -> bool {
        self.host.is_killed()
    }
}
