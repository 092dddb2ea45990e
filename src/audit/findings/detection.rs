//! One time that a rule was broken. It is put into words only if a report shows it.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::audit::event::{Code, Event, EventId, Form, Hold, PatternId, ShownBy, TestId, What};
use crate::audit::recognize::{Certainty, Evidence, Pattern, Patterns};

/// One way of breaking a rule. Each is a `static`, and is known by its address.
pub struct Cause {
    /// One sentence on what was seen and why it matters, with no full stop.
    pub message: fn(&Facts) -> String,
    /// A sentence, and then the commands that would be right, one a line.
    pub fix: fn(&Facts) -> String,
}

/// What a message or a fix may speak of. Keys are safe to print, and quoted as a command needs.
pub struct Facts {
    pub key: String,
    /// The other lock of a cycle, or the lock over some data.
    pub other_key: String,
    pub form: Form,
    /// What the whole run showed of the key's pattern.
    pub evidence: Evidence,
    pub amounts: [i64; 2],
}

/// What must be true of the key patterns by the end of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Condition {
    /// Any one of these, if there are any.
    needs: Evidence,
    unless: Evidence,
    advice_if: Evidence,
    /// Without any of these, if there are any.
    advice_unless: Evidence,
    is_advice: bool,
    /// Of its data, for it to be more than advice.
    needs_sure_guard: bool,
    pub(super) author: Author,
}

/// Whose step drew a detection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Author {
    #[default]
    Anyone,
    /// Nothing is said of it.
    Setup,
    /// This test's own body. Where the application uses the lock too, the test only stages a case.
    Test(TestId),
    /// Another function in a file of tests. The same holds where code outside such files uses the lock.
    Helper(TestId),
}

impl Condition {
    fn is_staged_on(&self, pattern: &Pattern) -> bool {
        match self.author {
            Author::Test(test) => pattern.is_applications_in(test),
            Author::Helper(test) => pattern.is_surely_applications_in(test),
            _ => false,
        }
    }

    /// What may be said, if all that is known of the run is in `patterns`.
    pub fn certainty(&self, ids: &[PatternId], patterns: &Patterns) -> Certainty {
        let of_one = |id: &PatternId| match &patterns[*id] {
            _ if self.author == Author::Setup => Certainty::Nothing,
            pattern if pattern.is_data => {
                let is_in_doubt = self.needs_sure_guard && !patterns.is_surely_guarded(*id);
                let most = if is_in_doubt { Certainty::Advice } else { Certainty::Finding };
                patterns.certainty(*id).min(most)
            }
            pattern if self.is_staged_on(pattern) => Certainty::Nothing,
            pattern if pattern.has(self.unless) => Certainty::Nothing,
            pattern if pattern.lacks(self.needs) => Certainty::Nothing,
            pattern if pattern.has(self.advice_if) || pattern.lacks(self.advice_unless) => {
                patterns.certainty(*id).min(Certainty::Advice)
            }
            _ => patterns.certainty(*id),
        };
        let may_be_cleared = patterns.missed.intersects(self.unless | self.advice_if);
        let most =
            if self.is_advice || may_be_cleared { Certainty::Advice } else { Certainty::Finding };
        ids.iter().map(of_one).fold(most, Certainty::min)
    }
}

#[derive(Clone)]
pub struct Detection {
    pub cause: &'static Cause,
    /// That of its key first, and then those of the other keys that it concerns.
    pub patterns: SmallVec<[PatternId; 2]>,
    pub condition: Condition,
    /// The event whose key it is reported on.
    pub subject: EventId,
    /// The event whose key is [`Facts::other_key`].
    pub other: Option<EventId>,
    pub events: SmallVec<[EventId; 6]>,
    /// The two of them whose lines make the bug, where the others would only distract.
    pub culprits: Option<[EventId; 2]>,
    /// The hold that it is counted against, if there is one.
    pub hold: Option<EventId>,
    pub test: TestId,
    pub form: Form,
    pub induced_by: Option<Arc<str>>,
    pub shown_by: Option<ShownBy>,
    pub amounts: [i64; 2],
    /// It is advice only because no `--audit-guard` says that the other key guards its own.
    pub is_settled_by_a_guard: bool,
    /// It is no new case, but tells more of one that was reported under this cause.
    pub amends: Option<&'static Cause>,
}

impl Detection {
    /// On the event's key, and citing the event.
    pub fn new(cause: &'static Cause, event: &Event<'_>) -> Self {
        let author = match event.caller.code {
            Code::Setup => Author::Setup,
            Code::Test => Author::Test(event.test),
            // A file of tests may hold the code that works on data, and use a lock from elsewhere.
            _ if event.caller.is_in_test_file && !matches!(event.what, What::Written(_)) => {
                Author::Helper(event.test)
            }
            _ => Author::Anyone,
        };
        Self {
            cause,
            patterns: smallvec![event.pattern],
            condition: Condition { author, ..Condition::default() },
            subject: event.id,
            other: None,
            events: smallvec![event.id],
            culprits: None,
            hold: None,
            test: event.test,
            form: event.form,
            induced_by: None,
            shown_by: None,
            amounts: [0; 2],
            is_settled_by_a_guard: false,
            amends: None,
        }
    }

    pub fn citing(mut self, events: impl IntoIterator<Item = EventId>) -> Self {
        self.events.extend(events);
        self
    }

    /// It concerns a second key too: that of this event.
    pub fn with_other(mut self, event: EventId, pattern: PatternId) -> Self {
        self.other.get_or_insert(event);
        if !self.patterns.contains(&pattern) {
            self.patterns.push(pattern);
        }
        self.citing([event])
    }

    /// It is reported on the key of this earlier event, and the present one's is the other key.
    pub fn about(mut self, event: EventId, pattern: PatternId) -> Self {
        self.other = Some(std::mem::replace(&mut self.subject, event));
        self.patterns = smallvec![pattern];
        self.citing([event])
    }

    pub fn pointing_at(self, culprits: [EventId; 2]) -> Self {
        Self { culprits: Some(culprits), ..self }
    }

    pub fn amounts(self, first: i64, second: i64) -> Self {
        Self { amounts: [first, second], ..self }
    }

    /// For what did go wrong. A hazard is in the code whatever was done to the yard.
    pub fn induced_on(self, hold: &Hold) -> Self {
        Self { induced_by: hold.induced_by.clone(), ..self }
    }

    pub fn shown_by(self, shown_by: ShownBy) -> Self {
        Self { shown_by: Some(shown_by), ..self }
    }

    /// Nothing is said unless the run shows one of these.
    pub fn needs(mut self, any: Evidence) -> Self {
        self.condition.needs |= any;
        self
    }

    /// Nothing is said if the run shows one of these.
    pub fn unless(mut self, any: Evidence) -> Self {
        self.condition.unless |= any;
        self
    }

    /// It is only advice if the run shows one of these.
    pub fn advice_if(mut self, any: Evidence) -> Self {
        self.condition.advice_if |= any;
        self
    }

    /// It is only advice unless the run shows one of these.
    pub fn advice_unless(mut self, any: Evidence) -> Self {
        self.condition.advice_unless |= any;
        self
    }

    /// It is only advice unless its data [is surely guarded](Patterns::is_surely_guarded).
    pub fn needs_sure_guard(mut self) -> Self {
        self.condition.needs_sure_guard = true;
        self
    }

    /// It is only advice unless it is proved.
    pub fn proved(mut self, is_proved: bool) -> Self {
        self.condition.is_advice |= !is_proved;
        self
    }
}
