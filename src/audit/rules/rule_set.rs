//! All the rules, and handing each event to those that want it.

use std::sync::LazyLock;

use super::rule::{Check, Context, Rule};
use super::work::Work;
use crate::audit::event::{Event, EventId, EventKinds, What};
use crate::audit::findings::{Detection, RuleName};
use crate::audit::recognize::Patterns;
use crate::audit::state::EventSink;
use crate::audit::text::printable;

const EVENT_KINDS: usize = EventKinds::all().bits().count_ones() as usize;

/// In the order of reports: what did go wrong comes before what will.
pub(super) static RULES: LazyLock<Vec<(RuleName, &'static Rule)>> = LazyLock::new(|| {
    let mut rules: Vec<_> = inventory::iter::<Rule>().collect();
    rules.sort_by_key(|rule| (rule.kind, rule.order, rule.name));
    assert!(rules.len() <= 64, "a hold has one bit for each rule");
    let name = |(rank, rule): (u8, &'static Rule)| {
        (RuleName { rank, name: rule.name, kind: rule.kind, formerly: rule.formerly }, rule)
    };
    (0..).zip(rules).map(name).collect()
});

/// The name of a rule, in any letter case.
pub fn parse_rule(word: &[u8]) -> Result<&'static str, String> {
    let names = || RULES.iter().map(|(rule, _)| rule.name);
    names().find(|name| word.eq_ignore_ascii_case(name.as_bytes())).ok_or_else(|| {
        let names = names().collect::<Vec<_>>().join(", ");
        format!("unknown audit rule '{}'; the rules are {names}", printable(word))
    })
}

pub fn rule_named(name: &str) -> RuleName {
    RULES.iter().map(|(rule, _)| *rule).find(|rule| rule.name == name).expect("it is in the list")
}

pub struct RuleSet {
    /// In the order of `RULES`.
    checks: Vec<(&'static RuleName, Box<dyn Check>)>,
    /// For each kind of event, the places in `checks` of those that want it.
    listeners: [Vec<usize>; EVENT_KINDS],
    work: Work,
    is_final: bool,
    /// What they have reported, until it is taken.
    pub detections: Vec<(RuleName, Detection)>,
}

impl Default for RuleSet {
    fn default() -> Self {
        let listeners = std::array::from_fn(|kind| {
            let wanting = RULES.iter().filter(|(_, rule)| rule.events.bits() >> kind & 1 == 1);
            wanting.map(|(name, _)| name.rank.into()).collect()
        });
        let checks = RULES.iter().map(|(name, rule)| (name, (rule.new)())).collect();
        Self { checks, listeners, work: Work::default(), is_final: true, detections: Vec::new() }
    }
}

/// Rules with no memory, for asking what would be found if the run ended now. Each test's end asks,
/// and most leave no hold, so they are made at the first event.
#[derive(Default)]
pub struct ProvisionalRules(Option<RuleSet>);

impl ProvisionalRules {
    pub fn into_detections(self) -> Vec<(RuleName, Detection)> {
        self.0.map(|rules| rules.detections).unwrap_or_default()
    }
}

impl EventSink for ProvisionalRules {
    fn receive(&mut self, event: &Event<'_>, patterns: &mut Patterns) {
        let rules = self.0.get_or_insert_with(|| RuleSet { is_final: false, ..RuleSet::default() });
        rules.receive(event, patterns);
    }
}

impl RuleSet {
    pub fn cited(&self, events: &mut Vec<EventId>) {
        self.checks.iter().for_each(|(_, check)| check.cited(events));
    }
}

impl EventSink for RuleSet {
    fn receive(&mut self, event: &Event<'_>, patterns: &mut Patterns) {
        if let What::Written(data) = &event.what {
            self.work.learn(event, data);
        }
        let Self { checks, listeners, work, is_final, detections } = self;
        let checks = checks.as_mut_slice();
        let mut cx = Context { work, rule: checks[0].0, patterns, detections, is_final: *is_final };
        for index in &listeners[event.what.kind().bits().trailing_zeros() as usize] {
            let (name, check) = &mut checks[*index];
            cx.rule = name;
            check.check(event, &mut cx);
        }
    }
}
