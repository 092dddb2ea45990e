//! Taking a lock.

use std::cell::Cell;

use smallvec::SmallVec;

use super::transition::{Transition, emit};
use crate::audit::decode::{KeyAccess, Write};
use crate::audit::event::{
    Form, GrantState, Hold, HoldState, Intent, LossCause, NodeGrant, OpenHold, Refusals, Successor,
    Take, TakeMethod, Text, TokenId, TokenKind, What,
};
use crate::audit::history::RecordKind;
use crate::audit::recognize::{Evidence, Naming, repeats_key, token_kind};
use crate::audit::state::key::ContendedHold;
use crate::audit::state::open::OuterHolds;
use crate::resp::parse_integer;

/// Holders of one read lock or semaphore. Further ones are not followed.
const HOLDS_MAX: usize = 1024;
/// One connection refused so often is polling, though it may be the holder's connection too.
const POLLS_MIN: u32 = 3;
/// What is won on a second try and kept for longer is a reservation: of a seat, say, or a name.
const RETRIED_LEASE_MS_MAX: i64 = 300_000;

impl Transition<'_, '_> {
    /// Says whether the step is worth recording.
    pub(super) fn take(&mut self, method: TakeMethod) -> bool {
        let (access, node) = (self.access, self.node);
        let token = access.offered_id().unwrap_or_else(|| self.run.hasher.token(b"1"));
        let is_beside_others = access.write == Write::Join { by_owner_field: false };
        let mut deadline_ms = self.deadline_ms();
        let mut displaced = None;
        if let Some(occupant) = self.occupant() {
            let holder = &self.lock.holds[occupant];
            match method {
                _ if is_beside_others => {
                    deadline_ms = deadline_ms.or(holder.grant(node).map(|grant| grant.deadline_ms));
                    self.lock.holds.retain(|hold| hold.token != token || !hold.is_live_on(node));
                    self.saw(Evidence::SHARED);
                    self.extend_all();
                }
                TakeMethod::AfterRead(read)
                    if read < holder.id && !holder.came_by(self.connection) =>
                {
                    displaced = Some(occupant);
                }
                TakeMethod::Takeover(_) => _ = self.take_from(occupant, LossCause::Expired),
                // It went in a way that we do not follow.
                TakeMethod::Exclusive | TakeMethod::Count | TakeMethod::Assigned => {
                    _ = self.lock.holds.remove(occupant);
                }
                TakeMethod::AfterRead(_) if holder.token != token => displaced = Some(occupant),
                _ => return self.modify(),
            }
        }
        if self.lock.holds.len() >= HOLDS_MAX {
            self.run.not_followed.holders += 1;
            return false;
        }
        let is_usually_shared =
            || access.form == Form::Members || self.pattern().has(Evidence::SHARED);
        let shared = is_beside_others && access.shared_mode.unwrap_or_else(is_usually_shared);
        if shared && access.form != Form::Members {
            self.saw(Evidence::READ_LOCKED);
        }
        let deadline_ms = deadline_ms.unwrap_or(i64::MAX);
        let (index, begins) = self.grant(token, deadline_ms, method, shared);
        self.describe(RecordKind::Acquired, index);
        self.record.intent = Some(Intent::Take);
        (self.record.lease_until_ms, self.record.shared) = (Some(deadline_ms), shared);
        if let Some(victim) = displaced {
            self.record.victim = self.lock.holds[victim].id;
            self.record.ends = self.take_from(victim, LossCause::Stolen);
        }
        let lease_ms = (deadline_ms < i64::MAX).then(|| deadline_ms - self.record.at_ms);
        self.note_take(index, method, lease_ms);
        if self.caller().is_known() {
            self.note_caller_of_attempt(true);
        }
        let outer = self.count_grant(index);

        let (hold, value) = (&self.lock.holds[index], self.step.offered(access));
        let is_total = |number| self.yard.totals.contains(&number);
        let take = Take {
            hold,
            method,
            begins,
            lease_ms,
            repeats_key: hold.token_kind == TokenKind::Constant
                && repeats_key(value, &self.lock.name),
            may_be_fence: hold.is_anonymous() && parse_integer(value).is_some_and(is_total),
            displaced: displaced.map(|victim| &self.lock.holds[victim]),
            outer: &outer,
        };
        emit!(self, What::Taken(take));
        if self.lock.holds.len() > 1 && self.lock.holds[index].peak >= self.quorum() {
            self.note_retake(index);
            self.succeed(index);
        }
        true
    }

    /// Gives the hold that the grant belongs to, and whether it begins with it.
    fn grant(
        &mut self,
        token: TokenId,
        deadline_ms: i64,
        method: TakeMethod,
        shared: bool,
    ) -> (usize, bool) {
        let (node, connection, granted) = (self.node, self.connection, self.record.id);
        let grant = NodeGrant { connection, granted, deadline_ms, state: GrantState::Live };
        let is_spreading =
            |hold: &Hold| hold.token == token && hold.is_holding() && !hold.is_live_on(node);
        if self.yard.has_independent_nodes()
            && let Some(index) = self.find(is_spreading)
        {
            self.saw(Evidence::REDLOCK);
            self.lock.holds[index].grants.retain(|old| old.connection.node() != node);
            self.lock.holds[index].grants.push(grant);
            return (index, false);
        }
        (self.begin(token, grant, method, shared), true)
    }

    fn begin(
        &mut self,
        token: TokenId,
        grant: NodeGrant,
        method: TakeMethod,
        shared: bool,
    ) -> usize {
        let value = self.step.offered(self.access);
        let form = if method == TakeMethod::Count { Form::Counter } else { self.access.form };
        let token_kind = match form {
            Form::Native => TokenKind::Random,
            Form::Counter => TokenKind::Constant,
            _ if repeats_key(value, &self.lock.name) => TokenKind::Constant,
            _ => token_kind(value),
        };
        if !self.lock.holds.iter().any(Hold::is_awaited) {
            (self.lock.test, self.record.test) = (self.yard.test, self.yard.test);
        }
        self.lock.form = form;
        let is_deadline = |argument: &&[u8]| parse_integer(argument) == Some(grant.deadline_ms);
        let was_given_a_deadline =
            form == Form::String && self.step.arguments().iter().any(is_deadline);
        self.lock.holds.push(Hold {
            id: grant.granted,
            test: self.yard.test,
            caller: self.step.caller,
            token,
            token_text: Text::from_slice(value),
            token_kind,
            form,
            state: HoldState::Holding,
            grants: SmallVec::from_buf([grant]),
            peak: 0,
            has_won: false,
            shared,
            means_to_leave: false,
            was_cut_by_test: false,
            was_given_a_deadline,
            is_presumed: false,
            won_by_retry: false,
            leased: (grant.granted, self.record.at_ms),
            score: self.access.score.or((form == Form::Counter).then_some(1.0)),
            free_read: if let TakeMethod::AfterRead(read) = method { Some(read) } else { None },
            read: None,
            reads: 0,
            probed: false,
            twin: None,
            failed_release: None,
            is_failed_release_directed: false,
            overwrite: None,
            refusals: Refusals::default(),
            induced_by: None,
            reported: Cell::new(0),
        });
        let (index, connection) = (self.lock.holds.len() - 1, self.connection);
        self.pattern_mut().note_taker(connection);
        if !self.pattern().has(Evidence::TOKEN_REUSED) && self.former.was_just_released(token) {
            self.saw(Evidence::TOKEN_REUSED);
        }
        if let Some(last_hold) = self.lock.last_hold.take() {
            self.note_retry(index, &last_hold);
        }
        index
    }

    fn note_take(&mut self, index: usize, method: TakeMethod, lease_ms: Option<i64>) {
        let (hold, named) = (&self.lock.holds[index], self.pattern().naming == Naming::Lock);
        let mut shows = match hold.token_kind {
            TokenKind::Random => Evidence::RANDOM_TOKEN,
            TokenKind::Constant | TokenKind::SmallNumber => Evidence::CONSTANT_TOKEN,
            TokenKind::Payload => Evidence::PAYLOAD,
            TokenKind::Label | TokenKind::Timestamp => Evidence::empty(),
        };
        shows |= match method {
            _ if hold.form == Form::Native => Evidence::NATIVE,
            TakeMethod::Exclusive => Evidence::EXCLUSIVE,
            TakeMethod::Doubtful if named && hold.token_kind == TokenKind::Random => {
                Evidence::EXCLUSIVE
            }
            TakeMethod::AfterRead(_) if hold.token_kind != TokenKind::Payload => {
                Evidence::TAKEN_AFTER_READ
            }
            TakeMethod::Takeover(_) => Evidence::TAKEN_OVER,
            TakeMethod::Assigned => Evidence::ASSIGNED,
            TakeMethod::Count => Evidence::TAKEN_BY_COUNT,
            TakeMethod::Doubtful | TakeMethod::AfterRead(_) => Evidence::empty(),
        };
        if self.caller().takes_a_lock()
            && hold.form != Form::Members
            && shows.intersects(Evidence::EXCLUSIVE | Evidence::TAKEN_AFTER_READ)
        {
            shows |= Evidence::TAKEN_BY_LOCK_METHOD;
        }
        shows.set(Evidence::WATCHED_TAKE, self.watched_since.is_some());
        shows.set(Evidence::OWNER_FIELD, self.access.write == Write::Join { by_owner_field: true });
        let queues_a_job = |other: &_| matches!(other, Write::Update);
        let mut others = self.step.accesses().iter().map(|other| &other.write);
        if self.access.if_absent && hold.form == Form::String && !named && others.any(queues_a_job)
        {
            shows |= Evidence::UNIQUENESS | Evidence::QUEUED;
        }
        self.saw(shows);
        lease_ms.into_iter().for_each(|lease_ms| self.note_lease(lease_ms));
    }

    /// If this grant wins the lock, gives what its client holds already.
    fn count_grant(&mut self, index: usize) -> OuterHolds {
        let (quorum, hold) = (self.quorum(), &mut self.lock.holds[index]);
        hold.peak = hold.peak.max(hold.live_grants());
        if hold.peak < quorum || std::mem::replace(&mut hold.has_won, true) {
            return OuterHolds::new();
        }
        let (key, pattern, caller) = (self.lock.id, self.lock.pattern, hold.caller);
        let token = (!hold.is_anonymous() && hold.form != Form::Native).then_some(hold.token);
        let open = OpenHold {
            id: hold.id,
            test: hold.test,
            key,
            pattern,
            connection: hold.taker(),
            token,
            form: hold.form,
        };
        let (shared, has_random_token) = (hold.shared, hold.token_kind == TokenKind::Random);
        self.pattern_mut().holds += 1;
        let pattern = self.pattern();
        if shared || !(has_random_token || pattern.naming == Naming::Lock || pattern.is_lock()) {
            return OuterHolds::new();
        }
        let mut outer = self.outer_holds((open.connection, caller), token);
        // Locks that one step takes together are in no order.
        let takes = |other: &&KeyAccess| matches!(other.write, Write::Set(_) | Write::Join { .. });
        outer.retain(|outer| {
            let mut taken = self.step.accesses().iter().filter(takes);
            !taken.any(|other| self.yard.has_in_some_db((other.key, other.db), outer.hold.key))
        });
        self.open.add(self.lock, open, caller, self.run.patterns);
        outer
    }

    /// A cache that two clients race to fill is won on a second try too, but with the same content
    /// as before, and is then left standing.
    #[inline(never)]
    fn note_retry(&mut self, index: usize, last: &ContendedHold) {
        let (hold, connection) = (&mut self.lock.holds[index], self.connection);
        let is_content = hold.token_kind == TokenKind::Payload
            || (hold.token == last.token && !hold.is_anonymous());
        let (is_random, lease_ms) =
            (hold.token_kind == TokenKind::Random, hold.lease_ms(self.node));
        hold.won_by_retry = last.refusals.by.has(connection)
            && !is_content
            && (is_random || hold.form != Form::Field)
            && lease_ms.is_none_or(|lease_ms| lease_ms <= RETRIED_LEASE_MS_MAX)
            && (last.taker != connection || is_random || last.refusals.count >= POLLS_MIN);
        if hold.won_by_retry && is_random && lease_ms.is_some() {
            self.saw(Evidence::RETRY);
        }
    }

    /// Tells those who lost the lock that this hold has it now.
    #[inline(never)]
    fn succeed(&mut self, index: usize) {
        let Hold { id, token, shared, form, .. } = self.lock.holds[index];
        let (quorum, connection, caller) = (self.quorum(), self.connection, self.caller());
        for earlier in 0..self.lock.holds.len() {
            let hold = &mut self.lock.holds[earlier];
            if hold.loss().is_none() || (quorum == 1 && hold.grant(self.node).is_none()) {
                continue;
            }
            let (same_token, same_connection) =
                (hold.token == token, hold.may_have_sent(connection, caller));
            let same_holder = same_token && !hold.is_anonymous();
            let compatible =
                (shared && hold.shared) || (same_holder && (same_connection || form == Form::Hash));
            let is_in_time = self.record.at_ms < hold.promised_ms(quorum);
            let Some(loss) = hold.loss_mut() else { continue };
            let is_unsure = matches!(loss.cause, LossCause::Deleted { .. } | LossCause::Flushed);
            if (loss.returned || is_unsure) && (same_holder || same_connection) {
                hold.grants.iter_mut().for_each(|grant| grant.state = GrantState::Released);
            } else if loss.successor.is_none() && !loss.returned {
                loss.successor = Some(Successor { hold: id, compatible, same_token });
                if loss.cause == LossCause::Vanished && is_in_time && !compatible && !same_holder {
                    let (may_know, first) =
                        (self.lock.last_read > loss.event, &self.lock.holds[earlier]);
                    emit!(self, What::GrantedTwice { first, same_token, may_know });
                }
            }
        }
    }
}
