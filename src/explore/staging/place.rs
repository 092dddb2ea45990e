//! Finding a trial's point again, in a run whose keys, tokens and nodes may be new.

use super::action::Cue;
use super::state::Staging;
use crate::audit::Connection;
use crate::explore::trace::{Entry, Location, TestLog};

impl Staging {
    /// Takes in the entry that has just been added.
    pub fn follow(&mut self, log: &TestLog, index: usize) {
        let entry = &log.entries[index];
        let is_on_lock = self
            .strike
            .as_ref()
            .is_some_and(|strike| entry.is_on(strike.lock.db, &strike.lock.key));
        if entry.is_rivals {
            if is_on_lock && entry.grant().is_some() {
                self.rivals_grant.get_or_insert(index);
            }
            return;
        }
        self.check_backlog(entry, log);
        if is_on_lock && entry.is_refusal() {
            self.refused_since.get_or_insert(entry.at);
        }
        match self.own_step {
            None => {
                self.own_step = self.is_at_point(entry).then_some(index);
                self.answering = self.own_step.map(|_| entry.connection);
            }
            Some(own) if self.resumed.is_none() && self.passes(entry, &log.entries[own]) => {
                (self.passing, self.resumed, self.gate) = (Some(index), Some(index + 1), None);
            }
            _ => {}
        }
    }

    fn is_at_point(&mut self, entry: &Entry) -> bool {
        let (point, signature, counts) = match &self.trial.race {
            Some(race) => {
                (&race.after.point, race.after.signature, entry.signature == race.after.signature)
            }
            None => {
                (&self.trial.point, self.trial.hold.take().signature, entry.begins_a_clients_hold())
            }
        };
        if !counts || !point.key.matches(entry.key()) {
            return false;
        }
        self.occurrences += 1;
        let is_same_line = self.trial.race.is_some() || self.may_be_its_line(&entry.caller.site);
        self.occurrences >= point.occurrence && entry.signature == signature && is_same_line
    }

    /// Among threads, another line's turn may have come first.
    fn may_be_its_line(&self, site: &Option<String>) -> bool {
        site.as_ref().zip(self.trial.hold.take().caller.site.as_ref()).is_none_or(|(a, b)| a == b)
    }

    /// The key that this request would take, if it is the attempt at the trial's point.
    pub(super) fn key_of_attempt<'a>(&self, cue: &Cue<'a>) -> Option<&'a [u8]> {
        let (point, request) = (&self.trial.point, cue.request);
        let is_due = self.occurrences + 1 >= point.occurrence
            && self.own_step.is_none()
            && request.signature == self.trial.hold.take().signature
            && self.may_be_its_line(&request.caller.site);
        let key = request.keys.iter().filter(|_| is_due).find(|key| point.key.matches(key))?;
        let holder = cue.log.open_grant(cue.location(key), cue.log.entries.len());
        let is_again = |index: usize| {
            cue.log.entries[index].grant().is_some_and(|grant| request.bears(&grant.token))
        };
        (!holder.is_some_and(is_again)).then_some(key)
    }

    pub(super) fn is_free(&self, cue: &Cue<'_>, key: &[u8]) -> bool {
        self.nodes(cue.connection).into_iter().all(|node| {
            let on_node = Location { node, ..cue.location(key) };
            cue.log.open_grant(on_node, cue.log.entries.len()).is_none()
        })
    }

    /// Those of a lock that is taken by this connection. In a cluster, a new key may be on a new node.
    pub(super) fn nodes(&self, connection: Connection) -> Vec<usize> {
        match &self.trial.hold.outline.nodes[..] {
            [_] => vec![connection.node()],
            nodes => nodes.into(),
        }
    }

    /// The grant at the trial's point, while its holder has not released it.
    pub(super) fn own_open_hold<'a>(&self, cue: &Cue<'a>) -> Option<&'a Entry> {
        let (index, log) = (self.own_step?, cue.log);
        let own = &log.entries[index];
        let is_open = log.open_grant(own.location(), log.entries.len()) == Some(index);
        (is_open && own.connection.yard() == cue.connection.yard()).then_some(own)
    }
}
