//! The rules: what one step on one key does to that key's holders, and what it shows.

mod acquire;
mod evidence;
mod inspect;
mod loss;
mod modify;

use bstr::ByteSlice;

pub use loss::{Ending, settle, unseat};

use super::breach::{Breach, Proviso, Why};
use super::engine::Books;
use super::hold::{Hold, Lock};
use super::ids::{Connection, EventId, TokenId};
use super::journal::Event;
use super::op::{Condition, Expiry};
use super::pattern::{Pattern, Seen};
use super::report::{Action, Form, ShownBy};
use super::scene::Scene;
use super::step::{Step, Touch, Write};
use crate::node::witness::Executed;
use crate::resp::parse_integer;

/// Holders that lost one lock and may yet come back. Past it, the oldest is taken never to.
const LOST_HOLDS_MAX: usize = 16;
/// Holders of one read lock or semaphore. Further ones are not followed.
const HOLDS_MAX: usize = 1024;
/// Tokens are looked for among this many of a script's arguments.
const ARGUMENTS_MAX: usize = 1024;

/// A step that has ended, as it concerns one key.
pub struct Act<'a> {
    pub step: &'a Step,
    pub touch: &'a Touch,
    pub name: &'a [u8],
    /// The token that the step wrote, or tried to; else empty.
    pub offered: &'a [u8],
    pub command: &'a Executed<'a>,
    pub connection: Connection,
    /// A script's `ARGV`; `None` for any other step.
    pub arguments: Option<&'a [&'a [u8]]>,
    /// For a transaction that watched the key, the first event after its `WATCH`.
    pub watched_since: Option<EventId>,
    /// The connection has a `WATCH` open.
    pub is_watching: bool,
    /// The connection's last read, in an earlier step, found this key free.
    pub follows_miss: bool,
}

/// How a key came to have a new holder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taking {
    /// Only one client could have won.
    Exclusive,
    /// Seen free in one step and written in another; a number that a script stored for good; or a
    /// field added with no look at the others.
    Doubtful,
}

impl Act<'_> {
    /// A script's `ARGV`.
    pub fn script_arguments<'a>(command: &Executed<'a>) -> &'a [&'a [u8]] {
        let keys =
            command.args.get(2).and_then(|count| usize::try_from(parse_integer(count)?).ok());
        let arguments =
            keys.and_then(|keys| command.args.get(keys.checked_add(3)?..)).unwrap_or_default();
        &arguments[..arguments.len().min(ARGUMENTS_MAX)]
    }

    /// Of a script that never came to its write, the longest argument will be the token.
    fn attempted_token(&self) -> &[u8] {
        let arguments = self.arguments.filter(|_| self.touch.offered.is_none());
        let longest = arguments.and_then(|all| all.iter().max_by_key(|argument| argument.len()));
        longest.map_or(self.offered, |argument| argument)
    }

    #[inline]
    pub fn taking(&self) -> Option<Taking> {
        let touch = self.touch;
        let looked = match touch.write {
            _ if !touch.done => return None,
            Write::Set(Condition::Absent) => true,
            Write::Set(Condition::Always) | Write::Join { by_owner_field: true } => {
                touch.if_absent || touch.missed
            }
            Write::Join { by_owner_field: false } => match self.arguments {
                Some(arguments) if !arguments.contains(&self.offered) => {
                    return None;
                }
                Some(_) => touch.checked || touch.probed,
                None => false,
            },
            _ => return None,
        };
        if self.step.is_helper(touch, self.command) {
            return None;
        }
        let stores_number = || {
            !touch.if_absent
                && touch.expiry == Some(Expiry::Never)
                && parse_integer(self.offered).is_some()
        };
        let ignores_others = touch.form == Form::Hash
            && !touch.probed
            && touch.named.is_some_and(|named| Some(named) == touch.offered_id());
        match (looked, self.follows_miss && touch.form != Form::Members) {
            (true, _) if ignores_others || stores_number() => Some(Taking::Doubtful),
            (true, _) => Some(Taking::Exclusive),
            (false, true) if self.watched_since.is_some() => Some(Taking::Exclusive),
            (false, true) => Some(Taking::Doubtful),
            (false, false) => None,
        }
    }
}

pub struct Judge<'a> {
    books: &'a mut Books,
    scene: &'a mut Scene,
    lock: &'a mut Lock,
    act: &'a Act<'a>,
    node: usize,
    /// The id that this step's event will have.
    id: EventId,
    event: Event,
    breaches: Vec<Breach>,
    /// This step gave that hold its first lease.
    second_step_of: Option<EventId>,
}

pub fn judge(
    books: &mut Books,
    scene: &mut Scene,
    lock: &mut Lock,
    act: &Act<'_>,
    taking: Option<Taking>,
) {
    let touch = act.touch;
    let event = scene.event_of(touch, act.connection, lock, Action::Checked);
    let (id, node) = (books.journal.next_id(), act.command.node);
    let breaches = Vec::new();
    let mut judge =
        Judge { books, scene, lock, act, node, id, event, breaches, second_step_of: None };
    let worth_recording = match (taking, touch.write) {
        (Some(taking), _) => judge.acquire(taking),
        (None, Write::Nothing) if touch.refused => judge.refuse(),
        (None, Write::Nothing) => judge.inspect(),
        (None, Write::Trim | Write::Mutate) => judge.lose_track(),
        (None, _) => judge.modify(),
    };
    judge.conclude(worth_recording);
}

impl Judge<'_> {
    fn conclude(&mut self, worth_recording: bool) {
        if worth_recording {
            self.event.quorum = self.quorum() as u16;
            let Act { step, name, offered, command, .. } = *self.act;
            let token = if self.event.action == Action::Acquired { offered } else { &[] };
            self.books.journal.record(self.event, step.texts(name, token, command));
            self.lock.last_event = self.id;
        }
        let Books { ledger, journal, .. } = self.books;
        if let Some(hold) = self.second_step_of {
            ledger.add_second_step(journal, self.lock.pattern, hold, self.id);
        }
        while let Some(breach) = self.breaches.pop() {
            ledger.file(&mut self.scene.case, journal, breach);
        }
        self.lock.holds.retain(|hold| !hold.is_over());
        if self.lock.holds.len() > LOST_HOLDS_MAX {
            self.forget_oldest_loss();
        }
    }

    #[cold]
    fn forget_oldest_loss(&mut self) {
        let mut lost =
            (0..self.lock.holds.len()).filter(|index| self.lock.holds[*index].loss().is_some());
        if let (Some(oldest), Some(_)) = (lost.next(), lost.nth(LOST_HOLDS_MAX - 1)) {
            let hold = self.lock.holds.remove(oldest);
            self.books.settle(self.scene, self.lock.pattern, &hold, Ending::Forgotten);
        }
    }

    /// The key was used as data, or lost members that we cannot name.
    fn lose_track(&mut self) -> bool {
        if self.act.touch.write == Write::Mutate {
            self.saw(Seen::COUNTED);
        }
        let node = self.node;
        self.lock.holds.retain(|hold| !hold.is_live_on(node));
        false
    }

    fn pattern(&self) -> &Pattern {
        &self.books.patterns[self.lock.pattern]
    }

    fn pattern_mut(&mut self) -> &mut Pattern {
        &mut self.books.patterns[self.lock.pattern]
    }

    fn saw(&mut self, seen: Seen) {
        self.pattern_mut().seen |= seen;
    }

    fn quorum(&self) -> usize {
        self.scene.quorum(self.pattern())
    }

    fn find(&self, test: impl Fn(&Hold) -> bool) -> Option<usize> {
        self.lock.holds.iter().position(test)
    }

    fn occupant(&self) -> Option<usize> {
        self.find(|hold| hold.is_live_on(self.node))
    }

    /// Whether the step carries this token, in a command or among a script's arguments.
    fn presents(&self, token: TokenId) -> bool {
        let mut arguments = self.act.arguments.unwrap_or_default().iter();
        self.act.touch.named == Some(token)
            || self.act.touch.offered_id() == Some(token)
            || arguments.any(|argument| self.books.ids.token(argument) == token)
    }

    /// The same, or a script's argument is the part of the value that names the holder.
    fn presents_part_of(&self, hold: &Hold) -> bool {
        self.presents(hold.token)
            || self.books.journal.get(hold.id).is_some_and(|grant| {
                let is_part = |part: &&[u8]| part.len() >= 16 && grant.token().contains_str(part);
                self.act.arguments.unwrap_or_default().iter().any(is_part)
            })
    }

    /// The lease that this step gave, on the yard's clock.
    fn deadline_ms(&self) -> Option<i64> {
        self.act.touch.expiry.map(|expiry| match expiry {
            Expiry::Never => i64::MAX,
            Expiry::At(node_ms) => self.scene.yard_time(self.node, node_ms),
        })
    }

    fn describe(&mut self, action: Action, hold: usize) {
        let hold = &self.lock.holds[hold];
        (self.event.action, self.event.hold, self.event.form) = (action, hold.id, hold.form);
    }

    /// Charges a hold with a breach that this step and the `earlier` events show.
    #[inline(never)]
    fn charge(&mut self, hold: usize, why: Why, earlier: &[EventId], shown_by: Option<ShownBy>) {
        let hold = &mut self.lock.holds[hold];
        let bit = 1 << why.rule() as u16;
        if hold.breached & bit == 0 {
            hold.breached |= bit;
            let events = [hold.id, self.id].iter().chain(earlier).copied().collect();
            // A hazard is in the code whatever was done to the yard.
            let induced_by = shown_by.and(hold.induced_by.clone());
            self.breaches.push(Breach {
                why,
                proviso: why.proviso(),
                events,
                induced_by,
                shown_by,
            });
        }
    }

    /// Makes the violations charged since the first `earlier` breaches depend on the rest of the run.
    fn provided(&mut self, earlier: usize, proviso: Proviso) {
        let violations =
            self.breaches[earlier..].iter_mut().filter(|breach| breach.shown_by.is_some());
        violations.for_each(|breach| breach.proviso = proviso);
    }
}
