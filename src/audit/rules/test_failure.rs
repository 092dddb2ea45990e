//! A test that fails under something that Redis may always do. Only the explorer can tell.

use super::prelude::*;

register!(Rule {
    name: "test-failure",
    kind: Kind::Violation,
    order: 200,
    formerly: None,
    events: EventKinds::empty(),
    new: || Box::new(TestFailure),
    manual: Manual {
        text: "Under [`lockyard explore`](explore.md), a command that otherwise passes failed when \
               the server forgot its scripts, or when one client was slow. Either can happen on \
               Redis at any time.\n\n\
               A hang under any other mishap is only advice, since a test of correct code may wait \
               for work that was rightly refused.",
        wrong: "",
        right: "",
    },
});

struct TestFailure;

impl Check for TestFailure {
    fn check(&mut self, _: &Event<'_>, _: &mut Context<'_>) {}
}
