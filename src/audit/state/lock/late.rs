//! A holder that has lost the lock, and comes back.

use super::transition::{Transition, emit};
use crate::audit::event::{
    Form, Hold, Intent, LateReturn, Loss, LossCause, ShownBy, TokenKind, What,
};
use crate::audit::history::RecordKind;
use crate::audit::recognize::{Evidence, Naming};

/// What is shown by a holder that still acts as one at `now_ms`.
pub fn late_return<'a>(
    hold: &'a Hold,
    loss: &'a Loss,
    quorum: usize,
    now_ms: i64,
) -> LateReturn<'a> {
    let ended_ms = match loss.cause {
        LossCause::Expired => Some(loss.at_ms),
        LossCause::Vanished => {
            Some(hold.promised_ms(quorum)).filter(|ended_ms| now_ms >= *ended_ms)
        }
        _ => None,
    };
    LateReturn {
        hold,
        loss,
        intent: Intent::Check,
        overran_by_ms: ended_ms.map(|ended_ms| now_ms.saturating_sub(ended_ms)),
        rival: loss.successor.filter(|successor| !successor.compatible),
        shown_by: ShownBy::Connection,
        assumes_no_pool: false,
        only_looked: false,
        is_told: false,
    }
}

impl Transition<'_, '_> {
    /// The hold whose token this step presents, if it has lost the lock and not taken it again.
    pub(super) fn lost_by_token(&self) -> Option<usize> {
        let holds = &self.lock.holds;
        let is_presented = |hold: &Hold| {
            hold.loss().is_some()
                && self.presents_part_of(hold)
                && !holds.iter().any(|other| {
                    other.token == hold.token
                        && other.loss().is_none()
                        && other.peak >= self.quorum()
                })
        };
        let is_fresh = |hold: &Hold| hold.loss().is_some_and(|loss| !loss.returned);
        // Of several with one token, the connection picks.
        self.find(|hold| hold.came_by(self.connection) && is_fresh(hold) && is_presented(hold))
            .or_else(|| self.find(|hold| is_fresh(hold) && is_presented(hold)))
            .or_else(|| self.find(is_presented))
    }

    /// A renewal may set a lock again whose lease has ended, as redsync's can. The new hold is then
    /// the old one's return, and the old one is no leak.
    #[cold]
    pub(super) fn note_retake(&mut self, new: usize) {
        let (caller, token) = (self.caller(), self.lock.holds[new].token);
        if !caller.renews || self.pattern().has(Evidence::TOKEN_REUSED) {
            return;
        }
        let is_renewed = |hold: &Hold| {
            (hold.token, hold.token_kind, hold.form) == (token, TokenKind::Random, Form::String)
                && hold.caller.is_same_call(caller)
                && hold.twin.is_none()
                && hold.loss().is_some_and(Loss::is_open_expiry)
        };
        let Some(old) = self.find(is_renewed) else { return };
        let hold = &self.lock.holds[old];
        let Some(loss) = hold.loss() else { return };
        let late = late_return(hold, loss, self.quorum(), self.record.at_ms);
        let late = LateReturn { intent: Intent::Renew, shown_by: ShownBy::Token, ..late };
        emit!(self, What::Returned(late));
        self.lock.holds[old].loss_mut().into_iter().for_each(|loss| loss.returned = true);
    }

    /// A holder that lost the lock acts as if it had it. Says whether that is worth recording.
    #[inline(never)]
    pub(super) fn come_back(
        &mut self,
        index: usize,
        shown_by: ShownBy,
        assumes_no_pool: bool,
    ) -> bool {
        let hold = &self.lock.holds[index];
        let Some(loss) = hold.loss() else { return false };
        // A watchdog's last renewal can cross with its own holder's release.
        let may_be_watchdog = loss.cause == LossCause::Deleted { by_waiter: false }
            && hold.form == Form::String
            && (self.carries_lease() || self.access.offered_id().is_some());
        if loss.cause == LossCause::Flushed || may_be_watchdog {
            return false;
        }
        // With no token to go by, a successor with the same one may be the same holder.
        let may_be_itself = shown_by != ShownBy::Token
            && !hold.is_anonymous()
            && loss.successor.is_some_and(|successor| successor.same_token);
        let (intent, is_first_return) = (self.intent(), !loss.returned);
        let late = late_return(hold, loss, self.quorum(), self.record.at_ms);
        let rival = late.rival.filter(|_| !may_be_itself);
        let is_told = !self.access.done && shown_by == ShownBy::Token;
        let late = LateReturn { intent, rival, shown_by, assumes_no_pool, is_told, ..late };
        emit!(self, What::Returned(late));
        if shown_by == ShownBy::Token && is_first_return {
            self.note_token_of(index);
            if matches!(self.pattern().naming, Naming::Silent | Naming::Doubtful) {
                self.note_atomic_check(index);
            }
        }
        if let Some(loss) = self.lock.holds[index].loss_mut() {
            loss.returned = true;
        }
        self.describe(RecordKind::Late, index);
        self.record.intent = Some(intent);
        true
    }
}
