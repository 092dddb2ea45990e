//! Steps by a client that does not have the lock: an attempt that fails, or a check that does.

use super::transition::{Transition, emit};
use crate::audit::event::{
    Form, Hold, Intent, NotOwner, Refusal, TokenHistory, TokenId, TokenKind, What,
};
use crate::audit::history::RecordKind;
use crate::audit::recognize::{Evidence, token_kind};
use crate::resp::parse_integer;

/// Of a refused script's arguments, so many are remembered as what may have been its token.
const ATTEMPTED_TOKENS_MAX: usize = 3;

impl Transition<'_, '_> {
    /// Of a script that never came to its write, the longest argument will be the token.
    fn attempted_token(&self) -> &[u8] {
        let longest = self.step.arguments().iter().max_by_key(|argument| argument.len());
        let longest = longest.filter(|_| self.access.offered_id().is_none());
        longest.map_or(self.step.offered(self.access), |argument| argument)
    }

    #[inline(never)]
    pub(super) fn refuse(&mut self) -> bool {
        (self.record.kind, self.record.intent) = (RecordKind::Refused, Some(Intent::Take));
        self.pattern_mut().refusals += 1;
        if self.access.refused {
            self.saw(Evidence::REFUSED);
        }
        let text = Some(self.attempted_token()).filter(|text| !text.is_empty());
        let token = self.access.offered_id().or(text.map(|text| self.run.hasher.token(text)));
        let token = token.filter(|_| self.access.form != Form::Native);
        self.record.token = token;
        let is_elsewhere = |hold: &Hold| {
            Some(hold.token) == token && hold.is_holding() && hold.grant(self.node).is_none()
        };
        if self.yard.has_independent_nodes() && self.find(is_elsewhere).is_some() {
            self.saw(Evidence::REDLOCK);
        }
        self.note_refused_connection(token);
        self.remember_attempt(token);
        let occupant = self.occupant();
        if self.caller().is_known() && !occupant.is_some_and(|index| self.is_holders_own(index)) {
            self.note_caller_of_attempt(false);
        }
        let bears_holders_token = occupant.is_some_and(|index| self.count_refusal(index));
        let outer = self.outer_holds((self.connection, self.caller()), token);
        let refusal = Refusal {
            holder: occupant.map(|index| &self.lock.holds[index]),
            token,
            bears_holders_token,
            blocks: self.step.blocks,
            outer: &outer,
            open: self.open.all(),
        };
        emit!(self, What::Refused(refusal));
        true
    }

    /// A leader asks for its lock again and again, and its own token tells it that it has it.
    fn is_holders_own(&self, index: usize) -> bool {
        let hold = &self.lock.holds[index];
        self.caller().is_same_thread(hold.caller)
            && !hold.is_anonymous()
            && self.presents(hold.token)
    }

    /// Says whether the attempt bore the holder's own token, and was no re-entry.
    fn count_refusal(&mut self, index: usize) -> bool {
        let (quorum, is_presented) = (self.quorum(), self.presents(self.lock.holds[index].token));
        let (connection, observation) = (self.connection, self.observation(false));
        let hold = &mut self.lock.holds[index];
        hold.refusals.count = hold.refusals.count.saturating_add(1);
        hold.refusals.by.add(connection);
        hold.refusals.last_ms = self.record.at_ms;
        let is_twin = is_presented
            && hold.is_holding()
            && hold.peak >= quorum
            && !self.access.read
            && self.access.failure.is_none();
        // After a fault, the retry may come by the same connection.
        if is_twin && (!hold.came_by(connection) || hold.induced_by.is_some()) {
            hold.twin = Some(observation);
        }
        if !is_presented && hold.came_by(connection) {
            self.saw(Evidence::MULTIPLEXED);
        }
        is_twin
    }

    fn note_refused_connection(&mut self, token: Option<TokenId>) {
        let (connection, caller) = (self.connection, self.caller());
        // It asks again, so it was the one that deleted its lock, or knows that it has gone.
        self.lock
            .holds
            .retain(|hold| !(hold.may_have_sent(connection, caller) && hold.was_deleted()));
        let last = std::mem::replace(&mut self.lock.last_refused, token.zip(Some(connection)));
        let has_moved = last.is_some_and(|(last_token, by)| {
            Some(last_token) == token && by != connection && by.node() == self.node
        });
        if has_moved && token_kind(self.attempted_token()) == TokenKind::Random {
            self.saw(Evidence::POOLED);
        }
    }

    fn remember_attempt(&mut self, token: Option<TokenId>) {
        let history = TokenHistory::Refused { event: self.record.id };
        token.into_iter().for_each(|token| self.remember(token, history));
        if self.access.offered_id().is_none() {
            let texts = self.step.arguments().iter().filter(|text| parse_integer(text).is_none());
            for text in texts.take(ATTEMPTED_TOKENS_MAX) {
                let other = Some(self.run.hasher.token(text)).filter(|other| Some(*other) != token);
                other.into_iter().for_each(|other| self.remember(other, history));
            }
        }
    }

    /// The step asked for the owner by a token that is not a holder's, present or late.
    #[inline(never)]
    pub(super) fn find_not_owner(&mut self) {
        let intent = self.intent();
        self.record.intent = Some(intent);
        let is_overwritten =
            |hold: &Hold| hold.overwrite.is_some_and(|overwrite| self.presents(overwrite.token));
        if let Some(index) = self.find(is_overwritten) {
            let hold = &self.lock.holds[index];
            return emit!(self, What::Collided { hold: Some(hold), overwrite: hold.overwrite });
        }
        if let Some(former) = self.former.find(self.lock.id, |token| self.presents(token)) {
            // A fair lock refuses a waiter even when it is free, if another is first in the queue.
            let asks_again = matches!(former.history, TokenHistory::Refused { .. })
                && intent == Intent::Renew
                && self.step.script.is_some_and(|script| script.may_take());
            if asks_again {
                self.refuse();
                return;
            }
            let not_owner = NotOwner { token: former.token, history: former.history, intent };
            return emit!(self, What::NotOwner(not_owner));
        }
        let bears_token =
            (self.access.named.is_some() || !self.step.arguments().is_empty()) && !self.is_staged();
        if let Some(index) = self.occupant().filter(|_| intent == Intent::Release && bears_token) {
            let (is_own, caller) = (self.presents(self.lock.holds[index].token), self.caller());
            let hold = &mut self.lock.holds[index];
            if !hold.shared && !is_own {
                (hold.failed_release, hold.probed) = (Some(self.record.id), false);
                hold.is_failed_release_directed = hold.caller.is_directed_by_test(caller);
            }
        }
    }
}
