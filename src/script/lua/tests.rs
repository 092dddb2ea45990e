//! Misuse of the safe face ends in a panic or a script's error, never in undefined behaviour.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::stack::Stack;
use super::state::Lua;
use super::value::{Exit, Failure};
use crate::resp::{Protocol, Reply};
use crate::script::run_state::RunState;

fn enter<T>(lua: &mut Lua, work: impl FnOnce(&mut Stack<'_>) -> T) -> T {
    lua.enter(&RunState::new(None, &mut Reply::new(Protocol::Resp2)), 1 << 20, work)
}

#[test]
fn a_run_is_out_of_reach_once_it_has_returned_or_panicked() {
    let mut lua = Lua::new();
    for panics in [false, true] {
        let run = catch_unwind(AssertUnwindSafe(|| enter(&mut lua, |_| assert!(!panics))));
        assert_eq!(run.is_err(), panics);
        assert!(catch_unwind(AssertUnwindSafe(|| lua.shared().with_run(|_, _| ()))).is_err());
    }
}

#[test]
#[should_panic = "a walk's key is in its table"]
fn a_walk_cannot_go_on_from_a_key_that_its_table_lacks() {
    enter(&mut Lua::new(), |stack| {
        let table = stack.push_record("there", |stack| stack.push_boolean(true));
        let pairs = stack.pairs(table);
        stack.push_string("absent");
        stack.replace(pairs.key());
        stack.next(&pairs)
    });
}

#[test]
fn a_function_that_needs_its_upvalues_is_not_delegated_to() {
    let called = enter(&mut Lua::new(), |stack| {
        stack.load(b"return coroutine.wrap(function() end)", b"=test").unwrap();
        stack.call(0, None).unwrap();
        stack.push_closure(|_| Err(Exit::Delegate));
        stack.call(0, None)
    });
    assert_eq!(called, Err(Failure::Memory));
}
