//! A write that left the present holder's lock in place: a new lease, or a new value.

use super::transition::{Transition, emit};
use crate::audit::decode::{SetCondition, Write};
use crate::audit::event::{
    Form, Intent, Intrusion, LeaseChange, Overwrite, OwnerCheck, Renewal, ShownBy, What,
};
use crate::audit::history::RecordKind;
use crate::audit::recognize::{Evidence, share_an_id, token_kind, unwrapped};
use crate::resp::parse_integer;

/// What a write stored in place of the holder's token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NewValue {
    /// Nothing, or the same again.
    None,
    /// The holder's own, with a count or a time changed.
    SameHolder,
    /// The number next to the old one, or what replaces a count of no holders.
    Count,
    Other,
}

impl Transition<'_, '_> {
    #[inline(never)]
    pub(super) fn renew(&mut self, target: usize, guarded: bool) -> bool {
        let value = self.new_value(target);
        if value == NewValue::Count {
            return self.stop_following(Evidence::COUNTED);
        }
        let (access, now_ms) = (self.access, self.record.at_ms);
        let hold = &self.lock.holds[target];
        let old_ms = hold.grant(self.node).map_or(i64::MAX, |grant| grant.deadline_ms);
        let new_ms = self.deadline_ms().unwrap_or(old_ms);
        // A test that plays another holder, or a result stored over a placeholder.
        let overwrites = value == NewValue::Other
            && access.write == Write::Set(SetCondition::Always)
            && !guarded;
        let change = match (old_ms, new_ms) {
            (i64::MAX, i64::MAX) => None,
            (i64::MAX, _) => Some(LeaseChange::First { ms: new_ms - now_ms }),
            _ if overwrites => None,
            (_, i64::MAX) => Some(LeaseChange::Removed),
            _ if new_ms < old_ms && !guarded && access.write == Write::Renew && !access.refused => {
                Some(LeaseChange::CutShort)
            }
            _ => Some(LeaseChange::Renewed {
                old_ms: hold.lease_ms(self.node),
                new_ms: self.deadline_ms().map(|deadline_ms| deadline_ms - now_ms),
            }),
        };
        self.describe(if overwrites { RecordKind::Intruded } else { RecordKind::Renewed }, target);
        if let Some(change) = change {
            self.change_lease(target, OwnerCheck::of(guarded, self.check_before(target)), change);
        }
        let is_cut_by_test = matches!(change, Some(LeaseChange::CutShort)) && self.is_staged();
        let hold = &mut self.lock.holds[target];
        hold.was_cut_by_test |= is_cut_by_test;
        // A leader that is refused its own lock goes on to renew it.
        hold.twin.take_if(|_| guarded);
        // Its check is spent, and a later bare delete cannot lean on it.
        if !access.checked {
            hold.read = None;
        }
        let is_shortened = new_ms < old_ms && old_ms < i64::MAX;
        hold.means_to_leave |= is_shortened && guarded && hold.form == Form::String;
        if value != NewValue::None {
            self.replace_token(target, value, overwrites);
        }
        self.record.lease_until_ms = self.deadline_ms();
        self.extend_all();
        true
    }

    fn new_value(&self, target: usize) -> NewValue {
        let (hold, new) = (&self.lock.holds[target], self.step.offered(self.access));
        let number = |value| parse_integer(unwrapped(value));
        let is_next =
            number(new).zip(number(&hold.token_text)).is_some_and(|(a, b)| a.abs_diff(b) == 1);
        match self.access.offered_id().filter(|_| matches!(self.access.write, Write::Set(_))) {
            None => NewValue::None,
            Some(token) if token == hold.token => NewValue::None,
            Some(_) if is_next && hold.is_anonymous() => NewValue::Count,
            Some(_) if self.access.checked && number(&hold.token_text) == Some(0) => {
                NewValue::Count
            }
            Some(_) if share_an_id(&hold.token_text, new) => NewValue::SameHolder,
            Some(_) => NewValue::Other,
        }
    }

    pub(super) fn emit_renewal(&mut self, target: usize, check: OwnerCheck, change: LeaseChange) {
        let (hold, rewrites_value) =
            (&self.lock.holds[target], matches!(self.access.write, Write::Set(_)));
        emit!(self, What::Renewed(Renewal { hold, check, change, rewrites_value }));
    }

    fn change_lease(&mut self, target: usize, check: OwnerCheck, change: LeaseChange) {
        self.emit_renewal(target, check, change);
        if let LeaseChange::First { ms } = change {
            self.note_lease(ms);
        }
        let LeaseChange::Renewed { .. } = change else { return };
        self.saw(Evidence::RENEWED);
        let victim = &self.lock.holds[target];
        if check == OwnerCheck::Atomic {
            self.note_atomic_check(target);
            self.note_token_of(target);
        } else if self.access.refused && self.access.offered_id() != Some(victim.token) {
            // It was refused, and gave the key a lease all the same.
            let (intent, shown_by) = (Intent::Renew, ShownBy::Token);
            emit!(
                self,
                What::Intruded(Intrusion {
                    intruder: None,
                    refusal: None,
                    victim,
                    intent,
                    check,
                    shown_by
                })
            );
            self.describe(RecordKind::Intruded, target);
        }
    }

    fn replace_token(&mut self, target: usize, value: NewValue, overwrites: bool) {
        let (text, hold) = (self.step.offered(self.access), &mut self.lock.holds[target]);
        let Some(token) = self.access.offered_id() else { return };
        let old = std::mem::replace(&mut hold.token, token);
        hold.token_text = text.into();
        if value == NewValue::SameHolder {
            return;
        }
        let is_first = !std::mem::replace(&mut hold.means_to_leave, true);
        if !overwrites {
            return self.saw(Evidence::SWAPPED);
        }
        let (event, stored) = (self.record.id, token_kind(text));
        hold.overwrite.get_or_insert(Overwrite { event, token: old, stored });
        self.pattern_mut().overwrites += u64::from(is_first);
    }

    /// The key was used as data, or lost members that we cannot name.
    pub(super) fn stop_following(&mut self, shows: Evidence) -> bool {
        let count = self.lock.holds.len();
        self.lock.holds.retain(|hold| !hold.is_live_on(self.node));
        if count > 0 {
            self.saw(shows);
        }
        false
    }
}
