//! What a test does to the application's lock by itself: it ends a hold, or tidies up after one.

use super::transition::Transition;
use crate::audit::decode::{SetCondition, Write};
use crate::audit::event::{Caller, Code, Ending, Hold, LossCause};
use crate::audit::history::RecordKind;
use crate::audit::state::settle::settle;

impl Transition<'_, '_> {
    /// Whether the step is the test's, and shows nothing of how this lock is used. A lock that only
    /// the test's body uses is audited as any other, unless a library took it and the test deletes it.
    #[inline]
    pub(super) fn is_staged(&self) -> bool {
        let (test, mut takers) = (self.yard.test, self.lock.holds.iter().map(|hold| hold.caller));
        match self.caller().code {
            Code::Setup => true,
            Code::Test => {
                let bypasses_library =
                    |taker: Caller| taker.takes_a_lock() && self.caller().is_plain_delete;
                self.pattern().is_applications_in(test)
                    || takers.any(|taker| taker.is_application() || bypasses_library(taker))
            }
            _ if self.caller().is_in_test_file => {
                self.pattern().is_surely_applications_in(test)
                    || takers.any(Caller::is_surely_application)
            }
            _ => false,
        }
    }

    #[inline]
    pub(super) fn is_staged_removal(&self) -> bool {
        self.is_staged()
            && matches!(self.access.write, Write::Delete | Write::Set(SetCondition::Always))
            && !self.access.checked
    }

    /// As after a flush, the holder's later commands draw nothing. Says whether it had a holder.
    #[cold]
    pub(super) fn remove_for_the_test(&mut self) -> bool {
        let mut had_holder = false;
        while let Some(index) = self.find(|hold: &Hold| hold.is_live_on(self.node)) {
            if self.caller().code == Code::Setup && self.lock.holds[index].live_grants() == 1 {
                settle(self.run, self.yard, self.lock, &self.lock.holds[index], Ending::Test);
            }
            (self.record.kind, self.record.intent) = (RecordKind::Intruded, Some(self.intent()));
            self.record.victim = self.lock.holds[index].id;
            self.record.ends = self.take_from(index, LossCause::Flushed);
            had_holder = true;
        }
        had_holder
    }
}
