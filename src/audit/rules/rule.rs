//! What a rule is, and what it may do.

use super::work::Work;
use crate::audit::event::{Event, EventId, EventKinds, Hold, PatternId};
use crate::audit::findings::{Detection, Kind, RuleName};
use crate::audit::recognize::{Evidence, Pattern, Patterns};

pub struct Rule {
    pub name: &'static str,
    pub kind: Kind,
    /// Reports list the rules of one kind by this, lowest first: the worst, and the surest.
    pub order: u8,
    /// The rule that named this bug in the first release, if another did.
    pub formerly: Option<&'static str>,
    /// It hears of no others.
    pub events: EventKinds,
    pub new: fn() -> Box<dyn Check>,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test makes the manual from it"))]
    pub manual: Manual,
}

/// A rule's part of `docs/rules.md`. A test runs both examples, and prints what the wrong one draws.
///
/// Each line of an example is `client> command`, or `wait ms`. `$A` and `$B` are random tokens.
#[cfg_attr(not(test), expect(dead_code, reason = "a test makes the manual from it"))]
pub struct Manual {
    pub text: &'static str,
    pub wrong: &'static str,
    pub right: &'static str,
}

inventory::collect!(Rule);

/// Puts a rule in the list.
macro_rules! register {
    ($rule:expr) => {
        inventory::submit!($rule);
    };
}
pub(super) use register;

pub trait Check: Send {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>);

    /// Past events that it may yet cite, which the history must keep.
    fn cited(&self, _events: &mut Vec<EventId>) {}
}

pub struct Context<'a> {
    /// What holders have written under each lock, this event included.
    pub work: &'a Work,
    pub(super) rule: &'a RuleName,
    pub(super) patterns: &'a mut Patterns,
    pub(super) detections: &'a mut Vec<(RuleName, Detection)>,
    /// False while a report asks what would be found if the run ended now.
    pub(super) is_final: bool,
}

impl Context<'_> {
    pub fn report(&mut self, detection: Detection) {
        self.detections.push((*self.rule, detection));
    }

    /// Cites the hold's take too. A rule counts each hold once.
    pub fn report_on(&mut self, hold: &Hold, detection: Detection) {
        let (reported, bit) = (hold.reported.get(), 1 << self.rule.rank);
        if reported & bit == 0 || detection.amends.is_some() {
            hold.reported.set(if self.is_final { reported | bit } else { reported });
            self.report(Detection {
                hold: Some(hold.id),
                form: hold.form,
                ..detection.citing([hold.id])
            });
        }
    }

    pub fn pattern(&self, id: PatternId) -> &Pattern {
        &self.patterns[id]
    }

    /// Adds to what is known of a pattern, on which any rule's conditions may rest.
    pub fn note(&mut self, id: PatternId, evidence: Evidence) {
        self.patterns[id].evidence |= evidence;
    }
}
