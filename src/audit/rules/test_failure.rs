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
        text: "Under [`lockyard explore`](explore.md), the command failed when the server forgot its \
               scripts, or when one client was slow, though it passes otherwise. Redis may do either at \
               any time. It is advice if the command hung under some other mishap, since a test of \
               correct code may wait for work that a refusal kept from happening.",
        wrong: "",
        right: "",
    },
});

struct TestFailure;

impl Check for TestFailure {
    fn check(&mut self, _: &Event<'_>, _: &mut Context<'_>) {}
}
