//! One step on one key, while it is being worked out.

use bstr::ByteSlice;

use super::method::KeyStep;
use crate::audit::decode::{Expiry, KeyAccess, Step, Write};
use crate::audit::event::{
    Caller, Connection, EventId, GrantState, Hold, Intent, Loss, LossCause, TokenHistory, TokenId,
};
use crate::audit::history::{Record, RecordKind};
use crate::audit::recognize::{Evidence, Pattern};
use crate::audit::state::former::{FormerToken, FormerTokens};
use crate::audit::state::key::LockKey;
use crate::audit::state::open::{OpenHolds, OuterHolds};
use crate::audit::state::run::RunState;
use crate::audit::state::surroundings::Surroundings;

/// A shorter part of a value could be in another by chance.
const TOKEN_PART_BYTES_MIN: usize = 16;

pub struct Transition<'a, 'c> {
    pub(super) run: &'a mut RunState<'c>,
    pub(super) yard: &'a Surroundings,
    pub(super) open: &'a mut OpenHolds,
    pub(super) former: &'a mut FormerTokens,
    pub(super) lock: &'a mut LockKey,
    pub(super) step: &'a Step<'a>,
    pub(super) access: &'a KeyAccess,
    pub(super) watched_since: Option<EventId>,
    pub(super) is_watching: bool,
    pub(super) connection: Connection,
    pub(super) node: usize,
    /// What the history will say of it.
    pub(super) record: Record,
}

/// Tells the rules of something that the step did. The holds that `$what` borrows stay as they are.
macro_rules! emit {
    ($transition:expr, $what:expr) => {{
        let (test, step) = ($transition.yard.test, $transition.step);
        $transition.run.emit(&$transition.lock.event(
            &$transition.record,
            test,
            (step.client_name, step.caller),
            $what,
        ));
    }};
}
pub(super) use emit;

impl<'a, 'c> Transition<'a, 'c> {
    #[inline]
    pub fn new(
        run: &'a mut RunState<'c>,
        (yard, open, former): (&'a Surroundings, &'a mut OpenHolds, &'a mut FormerTokens),
        lock: &'a mut LockKey,
        &KeyStep { step, access, watched_since, is_watching }: &KeyStep<'a>,
    ) -> Self {
        let (connection, node) = (step.connection, step.connection.node());
        let blank = lock.record(run.history.next_id(), yard.now_ms, connection);
        let record = Record { token: access.offered_id(), ..blank };
        Self {
            run,
            yard,
            open,
            former,
            lock,
            step,
            access,
            watched_since,
            is_watching,
            connection,
            node,
            record,
        }
    }

    pub(super) fn pattern(&self) -> &Pattern {
        &self.run.patterns[self.lock.pattern]
    }

    pub(super) fn pattern_mut(&mut self) -> &mut Pattern {
        &mut self.run.patterns[self.lock.pattern]
    }

    pub(super) fn saw(&mut self, evidence: Evidence) {
        self.pattern_mut().evidence |= evidence;
    }

    pub(super) fn caller(&self) -> Caller {
        self.step.caller
    }

    /// The other locks that the client holds. Tests of Redlock often use databases for its nodes, so
    /// this key in another database is not one of them.
    #[inline]
    pub(super) fn outer_holds(
        &self,
        client: (Connection, Caller),
        token: Option<TokenId>,
    ) -> OuterHolds {
        let mut outer = self.open.outer(self.lock, client, token, self.run.patterns);
        if !outer.is_empty() {
            outer.retain(|outer| {
                !self.yard.has_in_some_db((self.lock.id, self.lock.db), outer.hold.key)
            });
        }
        outer
    }

    pub(super) fn quorum(&self) -> usize {
        self.yard.quorum(self.pattern())
    }

    pub(super) fn find(&self, test: impl Fn(&Hold) -> bool) -> Option<usize> {
        self.lock.holds.iter().position(test)
    }

    pub(super) fn occupant(&self) -> Option<usize> {
        self.find(|hold| hold.is_live_on(self.node))
    }

    pub(super) fn releases(&self) -> bool {
        matches!(self.access.write, Write::Delete | Write::Leave | Write::Count(..=0))
    }

    pub(super) fn carries_lease(&self) -> bool {
        self.step.script.is_some_and(|script| script.carries_lease())
    }

    /// What the client meant, if it was not to take the lock.
    pub(super) fn intent(&self) -> Intent {
        match self.access.write {
            _ if self.releases() => Intent::Release,
            Write::Nothing => self.step.script.map_or(Intent::Check, |script| script.intent()),
            _ => Intent::Renew,
        }
    }

    /// Whether the step carries this token, in a command or among a script's arguments.
    pub(super) fn presents(&self, token: TokenId) -> bool {
        self.access.named == Some(token)
            || self.access.offered_id() == Some(token)
            || self.step.arguments().iter().any(|argument| self.run.hasher.token(argument) == token)
    }

    /// The same, or a script's argument is the part of the value that names the holder, or has the
    /// token packed inside it.
    pub(super) fn presents_part_of(&self, hold: &Hold) -> bool {
        let is_part_of = |part: &[u8], whole: &[u8]| {
            part.len() >= TOKEN_PART_BYTES_MIN && whole.contains_str(part)
        };
        self.presents(hold.token)
            || self.step.arguments().iter().any(|argument| {
                is_part_of(argument, &hold.token_text) || is_part_of(&hold.token_text, argument)
            })
    }

    /// The lease that this step gave, on the yard's clock.
    pub(super) fn deadline_ms(&self) -> Option<i64> {
        self.access.expiry.map(|expiry| match expiry {
            Expiry::Never => i64::MAX,
            Expiry::At(node_ms) => self.yard.yard_time(self.node, node_ms),
        })
    }

    pub(super) fn describe(&mut self, kind: RecordKind, hold: usize) {
        let hold = &self.lock.holds[hold];
        (self.record.kind, self.record.hold, self.record.form) = (kind, hold.id, hold.form);
    }

    /// Takes this node from a hold, and says whether that was the end of it.
    pub(super) fn take_from(&mut self, hold: usize, cause: LossCause) -> bool {
        let (quorum, loss) = (self.quorum(), Loss::new(cause, self.record.id, self.record.at_ms));
        self.lock.holds[hold].lose_grant(self.node, quorum, loss)
    }

    /// The holder gives up its grant on this node, in time or not.
    pub(super) fn give_up(&mut self, index: usize) {
        let hold = &mut self.lock.holds[index];
        if let Some(grant) = hold.grant_mut(self.node) {
            grant.state = GrantState::Released;
        }
        let (event, at_ms, token) = (self.record.id, self.record.at_ms, hold.token);
        let history = TokenHistory::Released { hold: hold.id, event, at_ms };
        self.remember(token, history);
    }

    pub(super) fn remember(&mut self, token: TokenId, history: TokenHistory) {
        let (key, pattern) = (self.lock.id, self.lock.pattern);
        self.former.add(FormerToken { key, pattern, token, history });
    }

    /// A key has one lease, whoever set it and however many hold it.
    pub(super) fn extend_all(&mut self) {
        let Some(deadline_ms) = self.deadline_ms() else { return };
        for hold in self.lock.holds.iter_mut().filter(|hold| hold.is_live_on(self.node)) {
            hold.leased = (self.record.id, self.record.at_ms);
            if let Some(grant) = hold.grant_mut(self.node) {
                grant.deadline_ms = deadline_ms;
            }
        }
    }
}
