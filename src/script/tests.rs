//! What cannot be seen through the wire: the VM's memory, its thread's stack, a host that panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::resp::Protocol;

/// Echoes a command's last word, and kills the script when asked for the hundredth time.
#[derive(Default)]
struct Echo {
    calls: usize,
    checks: usize,
}

impl Host for Echo {
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply) {
        assert!(args[0] != b"panic", "asked to");
        self.calls += 1;
        reply.bulk(args[args.len() - 1]);
    }

    fn check(&self, _: &[&[u8]]) -> Result<(), Vec<u8>> {
        Ok(())
    }

    fn is_killed(&mut self) -> bool {
        self.checks += 1;
        self.checks == 100
    }
}

fn eval_on(host: &mut Echo, source: &str) -> String {
    let script = Cache::default().load(source.as_bytes(), Origin::Eval).unwrap();
    let invocation =
        Invocation { keys: &[b"k"], argv: &[b"v"], memory_bytes_max: 16 << 20, use_plan: false };
    let reply = Reply::encode(Protocol::Resp2, |reply| _ = run(&script, invocation, host, reply));
    String::from_utf8_lossy(&reply).into()
}

fn eval(source: &str) -> String {
    eval_on(&mut Echo::default(), source)
}

#[test]
fn a_panic_in_a_command_reaches_the_caller_and_spares_the_next_script() {
    let mut host = Echo::default();
    let source = "pcall(redis.call, 'panic') return redis.call('echo')";
    assert!(catch_unwind(AssertUnwindSafe(|| eval_on(&mut host, source))).is_err());
    assert_eq!(host.calls, 0);
    assert_eq!(eval("return {redis.call('echo', KEYS[1]), 1}"), "*2\r\n$1\r\nk\r\n:1\r\n");
}

#[test]
fn a_killed_script_ends_whatever_it_catches_and_calls_nothing_more() {
    for body in [
        "spin()",
        "while true do pcall(spin) end",
        "while true do xpcall(spin, spin) end",
        "xpcall(error, spin)",
        "coroutine.resume(coroutine.create(spin))",
        "while true do pcall(coroutine.wrap(spin)) end",
        "local function f(n) for i = 1, n and 2 or 0 do coroutine.wrap(f)(n > 0 and n - 1) end end f(90)",
        "load(spin)",
        "table.sort({1, 2}, spin)",
    ] {
        let mut host = Echo::default();
        let source = format!("local function spin() while true do end end {body} redis.call('x')");
        let reply = eval_on(&mut host, &source);
        assert!(reply.starts_with("-ERR Script killed by user with SCRIPT KILL... "), "{reply}");
        assert_eq!(host.calls, 0, "{body}");
        assert_eq!(eval("for i = 1, 5000 do end return 1"), ":1\r\n");
    }
}
