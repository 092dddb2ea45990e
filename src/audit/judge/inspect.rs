//! Steps that wrote nothing: a look at the owner, or a script that found it was not the owner.

use super::Judge;
use crate::audit::hold::{Hold, Sighting};
use crate::audit::pattern::Seen;
use crate::audit::report::{Form, ShownBy};
use crate::resp::{Token, parse_integer};

impl Judge<'_> {
    #[inline(never)]
    pub(super) fn inspect(&mut self) -> bool {
        let (touch, node) = (self.act.touch, self.node);
        if self.act.arguments.is_none() {
            return if touch.read { self.read_alone() } else { touch.probed && self.probe_alone() };
        }
        let is_own = |hold: &Hold| hold.is_live_on(node) && self.presents(hold.token);
        if let Some(own) = self.find(is_own).filter(|_| touch.read || !self.carries_lease()) {
            let hold = &mut self.lock.holds[own];
            hold.read =
                Some(Sighting { event: self.id, connection: self.act.connection, watched: false });
            self.event.hold = hold.id;
            return true;
        }
        let taken = self.occupant().is_some();
        // A release or a renewal asks who has the lock. Only a taker asks whether anyone has.
        if taken && touch.probed && !self.is_late_probing_release() {
            return self.refuse();
        }
        if let Some(lost) = self.lost_by_token() {
            return self.come_back(lost, ShownBy::Token);
        }
        if taken && self.carries_lease() {
            return self.refuse();
        }
        if taken && touch.read {
            self.saw(Seen::VAIN_CHECK);
        }
        touch.read
    }

    /// Some releases ask both, as a re-entrant taker does. They answer nil to one who is not the
    /// owner, where a taker that is refused answers the lease that is left, or 0.
    fn is_late_probing_release(&self) -> bool {
        self.act.touch.named.is_some()
            && matches!(
                Token::take(&mut { self.act.command.reply }),
                Some(Token::Nil | Token::Null)
            )
            && self.lost_by_token().is_some()
    }

    /// Whether a script was given a number, as one that takes or renews a lock is.
    pub(super) fn carries_lease(&self) -> bool {
        self.act
            .arguments
            .unwrap_or_default()
            .iter()
            .any(|argument| parse_integer(argument).is_some())
    }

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
        let fresh = |hold: &Hold| hold.loss().is_some_and(|loss| !loss.returned);
        // Of several with one token, the connection picks.
        self.find(|hold| hold.came_by(self.act.connection) && fresh(hold) && is_presented(hold))
            .or_else(|| self.find(|hold| fresh(hold) && is_presented(hold)))
            .or_else(|| self.find(is_presented))
    }

    fn read_alone(&mut self) -> bool {
        let (touch, node, connection) = (self.act.touch, self.node, self.act.connection);
        self.lock.last_read = self.id;
        let is_read = |hold: &Hold| match touch.named {
            Some(named) if hold.form != Form::String => named == hold.token,
            _ => true,
        };
        let occupant = self.find(|hold| hold.is_live_on(node) && is_read(hold));
        if let Some(index) = occupant {
            let hold = &mut self.lock.holds[index];
            // The taker's own check is not displaced by another's look.
            if hold.came_by(connection)
                || !hold.read.is_some_and(|read| hold.came_by(read.connection))
            {
                hold.read =
                    Some(Sighting { event: self.id, connection, watched: self.act.is_watching });
            }
            hold.reads = hold.reads.saturating_add(1);
            hold.twin = None;
            if hold.came_by(connection) {
                self.event.hold = hold.id;
                return true;
            }
        }
        let is_sure = |index: &usize| !self.lock.holds[*index].was_deleted();
        if let Some(lost) = self.lost_by_token().filter(is_sure) {
            return self.come_back(lost, ShownBy::Token);
        }
        let holds = &mut self.lock.holds;
        if let Some(latest) = holds.iter_mut().rfind(|hold| hold.came_by(connection))
            && let Some(loss) = latest.loss_mut()
        {
            loss.looked_back.get_or_insert((self.id, self.event.at_ms));
            if loss.is_open_expiry() {
                self.saw(Seen::VAIN_CHECK);
            }
            // A watched read is for a write: a release or a renewal, where no take is watched.
            if self.act.is_watching && !self.pattern().has(Seen::WATCHED_TAKE) {
                self.saw(Seen::READS_FIRST);
            }
        }
        true
    }

    /// A lone `EXISTS` or the like, as in `if (lock.isLocked()) lock.unlock()`. It names no one, so
    /// it is taken for a late holder's only until another has had the lock.
    fn probe_alone(&mut self) -> bool {
        if let Some(occupant) = self.occupant() {
            self.lock.holds[occupant].probed = true;
            return false;
        }
        let (pooled, connection) = (self.pattern().has(Seen::POOLED), self.act.connection);
        let may_ask = |hold: &&mut Hold| {
            hold.is_awaited() && (pooled || hold.form == Form::Hash || hold.came_by(connection))
        };
        let loss = self.lock.holds.last_mut().filter(may_ask).and_then(Hold::loss_mut);
        let Some(loss) = loss.filter(|loss| loss.successor.is_none() && loss.probed_back.is_none())
        else {
            return false;
        };
        loss.probed_back = Some((self.id, self.event.at_ms));
        self.saw(Seen::VAIN_CHECK);
        true
    }
}
