//! What depends on how Lua itself was compiled. The tables hold what Redis 8.8 answers.

use crate::rig::{bulk, start};
use crate::scripts::Lua;

fn compile_error(problem: &str) -> String {
    format!("-ERR Error compiling script (new function): user_script:1: {problem}\r\n")
}

#[test]
fn a_long_string_or_comment_may_hold_its_opening_bracket_and_does_not_nest() {
    Lua::resp2().answers(&[
        ("return [[a[[b]]", &bulk("a[[b")),
        ("return [[[[]]", &bulk("[[")),
        ("return [=[a[=[b]=]", &bulk("a[=[b")),
        ("--[[ a [[ b ]] return 1", ":1\r\n"),
        ("return loadstring('return [[a[[b]]')()", &bulk("a[[b")),
        ("return [[a[[b]]c]]", &compile_error("'<eof>' expected near 'c'")),
    ]);
}

#[test]
fn the_rest_of_lua_5_0_that_redis_keeps_is_kept() {
    Lua::resp2().answers(&[
        ("return math.mod(7, 4)", ":3\r\n"),
        ("return string.gfind('ab', 'b')()", &bulk("b")),
        ("local function f(...) return arg.n end return f(1, 2)", ":2\r\n"),
    ]);
}

/// C's `long`, which Lua uses for these, has 32 bits on Windows.
#[test]
fn whole_numbers_are_read_and_written_with_64_bits() {
    Lua::resp2().answers(&[
        ("return string.format('%d %x', 1800000000000, 2^40)", &bulk("1800000000000 10000000000")),
        ("return tonumber('10000000000', 16)", ":1099511627776\r\n"),
        ("return 0x10000000000", ":1099511627776\r\n"),
    ]);
}

/// The order of `pairs` shows the keys' hashes.
#[test]
fn long_keys_come_in_the_order_that_redis_gives() {
    for (key, order) in [
        ("('k'):rep(40) .. i", "10 3 1 6 11 7 8 2 12 9 5 4"),
        ("i .. ('k'):rep(100)", "9 7 8 5 6 3 4 1 2 12 11 10"),
        ("('é'):rep(30) .. i .. ('k'):rep(1000)", "8 10 3 6 12 1 11 4 2 5 7 9"),
    ] {
        let script = format!(
            "local set, order = {{}}, {{}}
            for i = 1, 12 do set[{key}] = i end
            for _, i in pairs(set) do order[#order + 1] = i end
            return table.concat(order, ' ')"
        );
        Lua::resp2().answers(&[(&script, &bulk(order))]);
    }
}

/// Keys that collide take a table's free slots one after another, so `pairs` meets them in the
/// order of their ids. It is their number that makes each new string slow.
#[test]
fn jobs_that_differ_only_in_an_id_do_not_collide_wherever_the_id_is() {
    let (_yard, mut wire) = start();
    let count_neighbours = "local jobs, last, neighbours = {}, 0, 0
        local before, after = ('x'):rep(ARGV[1]), ('x'):rep(300 - ARGV[1])
        for id = 100, 999 do jobs[cjson.encode({before, id, after})] = id end
        for _, id in pairs(jobs) do
          if math.abs(id - last) == 1 then neighbours = neighbours + 1 end
          last = id
        end
        return neighbours";
    for offset in (0..=300).step_by(13) {
        wire.send_words(&["EVAL", count_neighbours, "0", &offset.to_string()]);
        let neighbours = wire.read_integer();
        assert!(neighbours < 90, "{neighbours} of 900, with the id at byte {offset}");
    }
}
