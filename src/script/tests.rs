//! What cannot be seen through the wire: the VM's memory, its thread's stack, a host that panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::cache::{Cache, LoadedBy};
use super::engine::run;
use super::fuzz::fuzz_libraries;
use super::host::{Host, Invocation};
use super::{text, vm};
use crate::resp::{Protocol, Reply};

/// Echoes a command's last word.
#[derive(Default)]
struct Echo {
    calls: usize,
    checks_until_kill: Option<usize>,
}

impl Host for Echo {
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply) {
        assert!(args[0] != b"panic", "asked to");
        self.calls += 1;
        reply.bulk(args[args.len() - 1]);
    }

    fn check(&self, _: &[&[u8]]) -> Result<bool, Vec<u8>> {
        Ok(true)
    }

    fn is_killed(&mut self) -> bool {
        self.checks_until_kill = self.checks_until_kill.map(|checks| checks - 1);
        self.checks_until_kill == Some(0)
    }
}

fn eval_on(host: &mut Echo, source: &str) -> String {
    let script = Cache::default().load(source.as_bytes(), LoadedBy::Eval).unwrap();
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
        "string.find(('a'):rep(1e4), '.-.-.-.-.-b')",
        "table.sort({1, 2}, spin)",
        "for i = 1, 9 do table.insert({}, -1e5, 1) end",
        "local t = {} for i = 1, 1e4 do t[i] = 1 end for i = 1, 99 do table.remove(t, 1) end",
        "local t = {} for i = 1, 1e4 do t[i] = 1 end for i = 1, 99 do table.sort(t) end",
        "local t = {} for i = 1, 1e4 do t[-i] = 1 end for i = 1, 99 do table.maxn(t) end",
    ] {
        let mut host = Echo { calls: 0, checks_until_kill: Some(3) };
        let source = format!("local function spin() while true do end end {body} redis.call('x')");
        let reply = eval_on(&mut host, &source);
        assert!(reply.starts_with("-ERR Script killed by user with SCRIPT KILL... "), "{reply}");
        assert_eq!(host.calls, 0, "{body}");
        assert_eq!(eval("for i = 1, 5000 do end return 1"), ":1\r\n");
    }
}

#[test]
fn a_walk_over_billions_of_empty_positions_is_refused() {
    // In one constructor these stay out of the array part, and so `#` is 2^29.
    let items: String = (0..30).map(|power| format!("[{}] = 1, ", 1 << power)).collect();
    for call in [
        "table.insert({}, -2e9, 1)",
        "table.insert({}, 1522941712082, 1)",
        "table.insert(sparse, 1, 1)",
        "table.remove(sparse, 1)",
        "table.foreachi(sparse, math.randomseed)",
        "table.sort(sparse, rawequal)",
    ] {
        let reply = eval(&format!("local sparse = {{{items}}} {call}"));
        assert!(reply.contains("too many positions to go through"), "{call}: {reply}");
    }
    let near =
        "local t = {1, 2} table.insert(t, -1, 0) table.insert(t, 2e9, 7) return {t[-1], t[2e9]}";
    assert_eq!(eval(near), "*2\r\n:0\r\n:7\r\n");
}

#[test]
fn no_script_overflows_a_small_thread_stack() {
    let nest = "local function nest(n, last) \
        if n == 0 then return last() end \
        local result string.gsub('a', 'a', function() result = nest(n - 1, last) end) return result end \
        local cycle = {} cycle[1] = cycle \
        cjson.encode_max_depth(2^30) cjson.decode_max_depth(2^30)";
    let cases = [
        ("nest(1e9)", "C stack overflow"),
        ("local function f() return assert(pcall(f)) end f()", "C stack overflow"),
        ("local function f() error() end assert(xpcall(f, f))", "error in error handling"),
        ("local function f() coroutine.wrap(f)() end f()", "C stack overflow"),
        ("local function f() table.sort({1, 2}, f) end f()", "C stack overflow"),
        ("local function f() assert(load(f)) end f()", "C stack overflow"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
        (
            "tostring(setmetatable({}, {__tostring = function(t) return (tostring(t)) end}))",
            "overflow",
        ),
        ("assert(loadstring(('('):rep(1e5)))", "too many syntax levels"),
        ("return ('a'):rep(3e5):match(('a?'):rep(3e5))", "pattern too complex"),
        ("cjson.encode(cycle)", "excessive nesting"),
        ("cjson.decode(('['):rep(1e5))", "too many nested"),
        ("cmsgpack.unpack(('\\145'):rep(1e5))", "stack overflow"),
        ("nest(180, function() cjson.encode(cycle) end)", "excessive nesting"),
        ("return cycle", "reached lua stack limit"),
        ("cycle.map = {[cycle] = 1} return cycle", "reached lua stack limit"),
    ];
    let check = move || {
        for (body, problem) in cases {
            let reply = eval(&format!("{nest} {body}"));
            assert!(reply.contains(problem), "{body}: {reply:.200}");
        }
        let deepest = "local text = ('['):rep(1000) .. (']'):rep(1000) \
            return #cjson.encode(cjson.decode(text))";
        assert_eq!(eval(deepest), ":2000\r\n");
    };
    // Less than the 2 MiB of a real thread, whose server needs some too.
    std::thread::Builder::new().stack_size(1280 * 1024).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_script_past_its_memory_fails_and_gives_it_back() {
    let shared = "local t = {('x'):rep(1000)} for i = 1, 15 do t = {t, t, t, t, t, t} end";
    for body in [
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "local s = 'x' while true do s = s .. s end",
        "return ('x'):rep(2^30)",
        "return ('x'):rep(1e5):gsub('', ('y'):rep(1e5))",
        "local s = ('x'):rep(1e6) local function f() return (s:gsub('$', f)) end f()",
        "return cjson.encode(t)",
        "return cmsgpack.pack(t)",
        "return cjson.decode('[' .. ('[],'):rep(1e6) .. '1]')",
        "local s = ('x'):rep(3e6) struct.pack('ssssss', s, s, s, s, s, s)",
    ] {
        let reply = eval(&format!("{shared} {body}"));
        assert!(
            reply.starts_with("-ERR Script used more than its 16777216 bytes"),
            "{body}: {reply}"
        );
        assert!(vm::used_bytes() < 2 << 20, "{body}");
    }
    assert_eq!(eval(&format!("{shared} return t")), "-ERR Script's reply is too large\r\n");
    assert_eq!(eval("for i = 1, 50 do local s = ('x'):rep(2e6) .. i end return 1"), ":1\r\n");
}

#[test]
fn a_script_with_no_memory_left_cannot_end_the_process() {
    let fill = "local many, chain = {('x'):rep(7000):byte(1, -1)} \
        local function take(...) return ... end \
        local function fail() error() end \
        local made, wrapped = coroutine.create(take), coroutine.wrap(take) \
        local function with_full_heap(f, ...) \
          pcall(function() while true do chain = {chain} end end) return f(...) end";
    for body in [
        "with_full_heap(coroutine.resume, made, unpack(many, 1, 900))",
        "with_full_heap(wrapped, unpack(many, 1, 900))",
        "with_full_heap(xpcall, fail, fail)",
    ] {
        // The first call leaves the script's own stack large enough.
        let reply = eval(&format!(
            "{fill} collectgarbage('stop') take(unpack(many)) {body} return {{{{}}}}"
        ));
        assert!(reply.starts_with("-ERR Script used more than"), "{body}: {reply:.200}");
    }
}

#[test]
fn functions_of_dropped_scripts_do_not_pile_up() {
    let padding = "x".repeat(1000);
    for number in 0..5000 {
        assert_eq!(eval(&format!("local s = '{padding}{number}' return 1")), ":1\r\n");
    }
    assert!(vm::used_bytes() < 2 << 20, "{}", vm::used_bytes());
}

/// Runs `source` here and in Lua as it comes, and compares the strings that it returns.
fn assert_same_as_stock_lua(source: &str) {
    let lua = mlua::Lua::new();
    let stock: mlua::LuaString = lua.load(source).set_name(text::CHUNK_NAME).eval().unwrap();
    let expected = Reply::encode(Protocol::Resp2, |reply| reply.bulk(stock.as_bytes()));
    assert_eq!(eval(source), String::from_utf8_lossy(&expected), "{source}");
}

fn pieces(choices: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(choices), 0..=most).prop_map(|pieces| pieces.concat())
}

const PATTERN_PIECES: &[&str] = &[
    "a", "a", "b", ".", "*", "+", "-", "?", "(", ")", "()", "(a*)", "(.-)", "^", "$", "%", "[",
    "]", "[^", "[ab]", "[a-c%d]", "%a", "%D", "%s", "%w", "%p", "%z", "%1", "%2", "%b()", "%b",
    "%f", "%f[%w]", "\\0",
];
const SUBJECT_PIECES: &[&str] =
    &["a", "aa", "b", "(", ")", " ", "1", "-", "]", "^", "\\0", "\\200"];

proptest! {
    #![proptest_config(crate::testing::seeded(1000))]

    #[test]
    fn patterns_match_as_in_stock_lua(
        subject in pieces(SUBJECT_PIECES, 8),
        pattern in pieces(PATTERN_PIECES, 5),
        template in pieces(&["x", "%", "%0", "%1", "%2"], 2),
        number in -4..9,
    ) {
        assert_same_as_stock_lua(&format!(
            "local s, p, seen = \"{subject}\", \"{pattern}\", {{}}
            local function note(...)
              for i = 1, select('#', ...) do seen[#seen + 1] = tostring((select(i, ...))) end
              seen[#seen + 1] = ';'
              return #seen % 3 > 0 and #seen
            end
            local function try(f) local ok, problem = coroutine.resume(coroutine.create(f)) note(problem) end
            try(function() note(s:find(p)) note(s:find(p, {number})) note(s:find(p, 1, true)) end)
            try(function() note(s:match(p, {number})) end)
            try(function() for a, b in s:gmatch(p) do note(a, b) end end)
            try(function() note(s:gsub(p, '{template}')) note(s:gsub(p, '{template}', {number})) end)
            try(function() note(s:gsub(p, note)) note(s:gsub(p, {{a = 1, b = 'B', [2] = true}})) end)
            return table.concat(seen, ' ')"
        ));
    }

    #[test]
    fn numbers_print_as_c_prints_them(
        mantissa in prop_oneof![-1000..1000i64, any::<i64>()],
        exponent in -25..20,
        digits in 1..=14usize,
    ) {
        let spelling = format!("{mantissa}e{exponent}");
        let ours = text::format_general(spelling.parse().unwrap(), digits);
        let expected = Reply::encode(Protocol::Resp2, |reply| reply.bulk(ours));
        let printed = eval(&format!("return ('%.{digits}g'):format({spelling})"));
        prop_assert_eq!(printed.as_bytes(), expected);
    }

    #[test]
    fn libraries_take_any_input(data in prop_oneof![
        vec(any::<u8>(), 0..40),
        pieces(&["[", "]", "{", "}", "\"a\"", ":", ",", "1", "-", "e9", ".", "0x", "\"\\ud83d", "null"], 9)
            .prop_map(String::into_bytes),
        "[bBhHlLiIfdxcs<>!0-9]{0,8}\n[\\x00-\\x05]{0,40}".prop_map(String::into_bytes),
    ]) {
        fuzz_libraries(&data);
    }
}
