//! Lua scripts: conversions, errors, the sandbox, the cache and limits. The tables hold what
//! Redis 8.8 answers.

use lockyard::Lockyard;

use crate::rig::{OK, Wire, bulk, eventually, frozen, start, start_with};

/// Runs scripts with the key `k` and the argument `v`, as plans where they can be and in the VM.
pub struct Lua {
    _yards: [Lockyard; 2],
    wires: [Wire; 2],
}

impl Lua {
    pub fn resp2() -> Self {
        let [(with_plans, first), (without, second)] =
            ["yes", "no"].map(|plans| start_with(frozen().option("script-plans", [plans])));
        Self { _yards: [with_plans, without], wires: [first, second] }
    }

    fn resp3() -> Self {
        let lua = Self::resp2();
        Self { wires: lua.wires.map(Wire::resp3), ..lua }
    }

    /// `<sha>` in a reply stands for the script's.
    #[track_caller]
    pub fn answers(&mut self, cases: &[(&str, &str)]) {
        for (script, reply) in cases {
            let reply = reply.replace("<sha>", &sha(script));
            for wire in &mut self.wires {
                assert_eq!(eval(wire, script), reply, "{script}");
            }
        }
    }

    /// Each script ends with its error, on its first line.
    #[track_caller]
    pub fn raises(&mut self, cases: &[(&str, &str)]) {
        for (script, text) in cases {
            self.answers(&[(script, &format!("-{text} script: <sha>, on @user_script:1.\r\n"))]);
        }
    }
}

fn sha(script: &str) -> String {
    sha1_smol::Sha1::from(script).digest().to_string()
}

fn eval(wire: &mut Wire, script: &str) -> String {
    wire.ask_words(&["EVAL", script, "1", "k", "v"])
}

#[test]
fn values_become_resp2_replies() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return {KEYS[1], ARGV[1], 3.9, -3.9, true, false, type, nil, 'lost'}",
            "*7\r\n$1\r\nk\r\n$1\r\nv\r\n:3\r\n:-3\r\n:1\r\n$-1\r\n$-1\r\n",
        ),
        ("return {1e19, 0/0}", "*2\r\n:-9223372036854775808\r\n:-9223372036854775808\r\n"),
        ("return {owner = 1}", "*0\r\n"),
        ("return {{ok = 'A'}, {err = 'B c'}, {ok = 1}}", "*3\r\n+A\r\n-B c\r\n*0\r\n"),
        (
            "return {{double = 1.5}, {map = {a = 1}}, {set = {a = 1}}}",
            "*3\r\n$3\r\n1.5\r\n*2\r\n$1\r\na\r\n:1\r\n*1\r\n$1\r\na\r\n",
        ),
        ("return {big_number = '1\\n2'}", "$3\r\n1 2\r\n"),
        ("return {verbatim_string = {format = 'md', string = 'b'}}", "$1\r\nb\r\n"),
        ("redis.setresp(3) return {true, false}", "*2\r\n:1\r\n:0\r\n"),
        ("return {ok = 'a\\r\\nb\\0c'}", "+a  b\r\n"),
        ("return {err = 'a\\nb\\r\\n'}", "-a b\r\n"),
        ("return setmetatable({}, {__index = error})", "*0\r\n"),
    ]);
}

#[test]
fn values_become_resp3_replies() {
    let mut lua = Lua::resp3();
    lua.answers(&[
        ("return {true, false}", "*2\r\n:1\r\n_\r\n"),
        ("redis.setresp(3) return {true, false}", "*2\r\n#t\r\n#f\r\n"),
        ("return {{double = 1.5}, {double = 1/0}, {double = '1'}}", "*3\r\n,1.5\r\n,inf\r\n*0\r\n"),
        (
            "return {{map = {a = {1}}}, {set = {a = 1}}, {map = os}}",
            "*3\r\n%1\r\n$1\r\na\r\n*1\r\n:1\r\n~1\r\n$1\r\na\r\n%1\r\n$5\r\nclock\r\n_\r\n",
        ),
        ("return {big_number = '1\\n2'}", "(1 2\r\n"),
        ("return {verbatim_string = {format = 'md', string = 'b'}}", "=5\r\nmd :b\r\n"),
    ]);
}

#[test]
fn replies_become_values_in_the_protocol_that_the_script_chose() {
    let mut lua = Lua::resp3();
    lua.answers(&[
        (
            "return {redis.call('set', 'k', 1).ok, redis.call('incr', 'k')}",
            "*2\r\n$2\r\nOK\r\n:2\r\n",
        ),
        ("return type(redis.call('get', 'none'))", "$7\r\nboolean\r\n"),
        ("redis.setresp(3) return type(redis.call('get', 'none'))", "$3\r\nnil\r\n"),
        (
            "redis.call('hset', 'h', 'f', 1) return redis.call('hgetall', 'h')",
            "*2\r\n$1\r\nf\r\n$1\r\n1\r\n",
        ),
        ("redis.setresp(3) return redis.call('hgetall', 'h').map.f", "$1\r\n1\r\n"),
        ("redis.call('sadd', 's', 'm') return redis.call('smembers', 's')", "*1\r\n$1\r\nm\r\n"),
        ("redis.setresp(3) return redis.call('smembers', 's').set.m", "#t\r\n"),
        (
            "redis.call('zadd', 'z', 1.5, 'm') return redis.call('zscore', 'z', 'm')",
            "$3\r\n1.5\r\n",
        ),
        ("redis.setresp(3) return redis.call('zscore', 'z', 'm').double * 2", ":3\r\n"),
        (
            "redis.setresp(3) return redis.call('info', 'server').verbatim_string.format",
            "$3\r\ntxt\r\n",
        ),
    ]);
    lua.raises(&[("redis.setresp(4)", "ERR RESP version must be 2 or 3.")]);
}

#[test]
fn numbers_are_passed_in_full_digits() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return redis.call('echo', 2^62)", "$19\r\n4611686018427387904\r\n"),
        ("return redis.call('echo', 1e19)", "$5\r\n1e+19\r\n"),
        ("return redis.call('echo', 0.1)", "$3\r\n0.1\r\n"),
        ("return redis.call('echo', -1/0)", "$4\r\n-inf\r\n"),
        ("return 2^62 .. ''", "$19\r\n4.6116860184274e+18\r\n"),
    ]);
    lua.raises(&[
        (
            "redis.call('echo', true)",
            "ERR Lua redis lib command arguments must be strings or integers",
        ),
        ("redis.call()", "ERR Please specify at least one argument for this redis lib call"),
    ]);
}

#[test]
fn a_command_error_is_raised_by_call_and_returned_by_pcall() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return redis.pcall('hget', 'k')",
            "-ERR Wrong number of args calling Redis command from script\r\n",
        ),
        (
            "redis.call('set', 'k', 'v') return redis.pcall('incr', 'k').err",
            "$43\r\nERR value is not an integer or out of range\r\n",
        ),
        (
            "return {pcall(redis.call, 'nothing')}",
            "*2\r\n$-1\r\n$44\r\nERR Unknown Redis command called from script\r\n",
        ),
        ("return select(2, xpcall(function() redis.call('x') end, type))", "$5\r\ntable\r\n"),
    ]);
    lua.raises(&[(
        "redis.call('hget', 'k', 'f')",
        "WRONGTYPE Operation against a key holding the wrong kind of value",
    )]);
}

#[test]
fn a_raised_error_says_where() {
    let mut lua = Lua::resp2();
    lua.answers(&[("local function f()\nredis.call('x')\nend\nf()", "-ERR Unknown Redis command called from script script: <sha>, on @user_script:2.\r\n"), ("#!lua\nerror('x')", "-ERR user_script:2: x script: <sha>, on @user_script:2.\r\n"), ("loadstring('error(1, 0)', '=other')()", "-ERR 1 script: <sha>, on =other:1.\r\n"), ("return +", "-ERR Error compiling script (new function): user_script:1: unexpected symbol near '+'\r\n")]);
    lua.raises(&[
        ("error('x')", "ERR user_script:1: x"),
        ("error()", "ERR nil"),
        ("error({})", "ERR unknown error"),
        ("error({err = 'HELD x'})", "HELD x"),
        ("return nil + 1", "ERR user_script:1: attempt to perform arithmetic on a nil value"),
        ("coroutine.yield()", "ERR attempt to yield across metamethod/C-call boundary"),
    ]);
}

#[test]
fn the_redis_table_has_its_helpers() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return redis.error_reply('lone')", "-ERR lone\r\n"),
        ("return redis.error_reply('-HELD by x')", "-HELD by x\r\n"),
        ("return redis.status_reply('FINE')", "+FINE\r\n"),
        ("return redis.status_reply(1)", "-ERR wrong number or type of arguments\r\n"),
        ("return redis.sha1hex('')", "$40\r\nda39a3ee5e6b4b0d3255bfef95601890afd80709\r\n"),
        ("return {redis.replicate_commands(), redis.breakpoint()}", "*2\r\n:1\r\n$-1\r\n"),
        (
            "return {redis.REDIS_VERSION, redis.REDIS_VERSION_NUM}",
            "*2\r\n$5\r\n8.8.0\r\n:526336\r\n",
        ),
        ("redis.set_repl(redis.REPL_NONE) redis.log(redis.LOG_DEBUG, 'x')", "$-1\r\n"),
        ("return redis.acl_check_cmd('get', 'k')", ":1\r\n"),
    ]);
    lua.raises(&[
        ("redis.acl_check_cmd('get')", "ERR Wrong number of args for redis.acl_check_cmd()"),
        ("redis.acl_check_cmd('nothing')", "ERR Invalid command passed to redis.acl_check_cmd()"),
        ("redis.log(9, 'x')", "ERR Invalid log level."),
        (
            "redis.set_repl(9)",
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        ),
        ("redis.sha1hex()", "ERR wrong number of arguments"),
    ]);
}

#[test]
fn a_shebang_is_checked() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("#!lua flags=allow-oom,allow-stale\nreturn 1", ":1\r\n"),
        ("#!lua", "-ERR Invalid script shebang\r\n"),
        ("#!js\nreturn 1", "-ERR Unexpected engine in script shebang: #!js\r\n"),
        ("#!lua name=x\nreturn 1", "-ERR Unknown lua shebang option: name=x\r\n"),
        ("#!lua flags=fast\nreturn 1", "-ERR Unexpected flag in script shebang: fast\r\n"),
    ]);
}

#[test]
fn nothing_shared_can_be_changed() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return {loadstring(string.dump(function() end))}", "*0\r\n"),
        (
            "return {pcall(loadstring('x = 1', '=s'))}",
            "*2\r\n$-1\r\n$39\r\ns:1: Attempt to modify a readonly table\r\n",
        ),
    ]);
    lua.raises(&[
        ("x = 1", "ERR user_script:1: Attempt to modify a readonly table"),
        ("KEYS = {}", "ERR user_script:1: Attempt to modify a readonly table"),
        ("redis.call = 1", "ERR user_script:1: Attempt to modify a readonly table"),
        ("cjson.encode = 1", "ERR user_script:1: Attempt to modify a readonly table"),
        ("rawset(_G, 'x', 1)", "ERR Attempt to modify a readonly table"),
        ("rawset(math, 'pi', 3)", "ERR Attempt to modify a readonly table"),
        ("setmetatable(_G, nil)", "ERR Attempt to modify a readonly table"),
        ("table.insert(string, 1)", "ERR Attempt to modify a readonly table"),
        ("getmetatable(_G).__index = nil", "ERR user_script:1: Attempt to modify a readonly table"),
        ("getmetatable('').__index = nil", "ERR user_script:1: Attempt to modify a readonly table"),
        (
            "getmetatable('').__index.len = nil",
            "ERR user_script:1: Attempt to modify a readonly table",
        ),
        (
            "select(2, pairs(bit)).band = nil",
            "ERR user_script:1: Attempt to modify a readonly table",
        ),
        (
            "return coroutine.wrap(function() _G.x = 1 end)()",
            "ERR user_script:1: user_script:1: Attempt to modify a readonly table",
        ),
        (
            "return x",
            "ERR user_script:1: Script attempted to access nonexistent global variable 'x'",
        ),
        (
            "return getfenv",
            "ERR user_script:1: Script attempted to access nonexistent global variable 'getfenv'",
        ),
        ("return os.exit()", "ERR user_script:1: attempt to call field 'exit' (a nil value)"),
    ]);
}

#[test]
fn shared_tables_read_like_any_other() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("local n = 0 for _ in pairs(bit) do n = n + 1 end return n", ":12\r\n"),
        ("return table.foreach(os, function(name) return name end)", "$5\r\nclock\r\n"),
        (
            "return {next(os), rawget(_G, 'redis') == redis, _G._G == _G}",
            "*3\r\n$5\r\nclock\r\n:1\r\n:1\r\n",
        ),
        (
            "return {type(getmetatable(string)), getmetatable('').__index == string}",
            "*2\r\n$3\r\nnil\r\n:1\r\n",
        ),
        (
            "local p = {'return ', 1, '2'} return load(function() return table.remove(p, 1) end)()",
            ":12\r\n",
        ),
    ]);
    lua.raises(&[(
        "return unpack({}, -2^31, 2^31 - 1)",
        "ERR user_script:1: too many results to unpack",
    )]);
}

#[test]
fn a_seed_gives_the_numbers_that_redis_gives() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "math.randomseed(1) return {math.random(1e6), math.random(-9, 9)}",
            "*2\r\n:41631\r\n:-1\r\n",
        ),
        ("math.randomseed(-5) return tostring(math.random())", "$15\r\n0.8168164928522\r\n"),
    ]);
    lua.raises(&[(
        "math.random(0)",
        "ERR user_script:1: bad argument #1 to 'random' (interval is empty)",
    )]);
}

#[test]
fn a_cycle_is_answered_down_to_the_depth_that_redis_reaches() {
    let reply = "*1\r\n".repeat(7995) + "-ERR reached lua stack limit\r\n";
    Lua::resp2().answers(&[("local t = {} t[1] = t return t", &reply)]);
}

#[test]
fn a_weak_table_is_answered_with_as_many_entries_as_its_header_says() {
    // Only the wrapper keeps the entries, and the collector runs at every chance.
    let script = "local weak, kept = setmetatable({}, {__mode = 'v'}), {{}, {}, {}}
        for i = 1, 3 do weak[i] = kept[i] end
        collectgarbage('setpause', 0) collectgarbage()
        return {map = weak, kept = kept}";
    let (_yard, mut wire) = start();
    wire.send_words(&["EVAL", script, "0"]);
    wire.send_raw("PING\r\n".repeat(6));
    let reply = wire.read();
    assert!(reply.starts_with('*') && !reply.contains("PONG"), "{reply:?}");
}

#[test]
fn a_raised_error_cannot_pass_for_a_second_reply() {
    Lua::resp2().raises(&[("error('a\\r\\n+OK', 0)", "ERR a  +OK")]);
}

#[test]
fn a_script_leaves_nothing_for_the_next() {
    let (_yard, mut wire) = start_with(frozen().threads(1));
    let meddle = "redis.setresp(3) cjson.encode_max_depth(1) collectgarbage('setpause', 999) \
        KEYS.x = 1 setmetatable(ARGV, {}) math.randomseed(1) return cjson.encode_max_depth()";
    let look = "return {type(redis.call('get', 'k')), cjson.encode_max_depth(), \
        collectgarbage('setpause', 200), type(KEYS.x), type(getmetatable(ARGV))}";
    let clean = eval(&mut wire, look);
    assert_eq!(eval(&mut wire, meddle), ":1\r\n");
    assert_eq!(eval(&mut wire, look), clean);

    let draws = [(); 2].map(|()| {
        eval(&mut wire, "math.randomseed(1)");
        eval(&mut wire, "return {math.random(1e9), math.random(1e9)}")
    });
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn eval_keeps_the_500_scripts_used_last_and_load_keeps_all() {
    let (_yard, mut wire) = start();
    let [loaded, promoted, used, idle] = ["return 'a'", "return 'b'", "return 'c'", "return 'd'"];
    for script in [promoted, used, idle] {
        eval(&mut wire, script);
    }
    for script in [loaded, promoted] {
        assert_eq!(wire.ask_words(&["SCRIPT", "LOAD", script]), bulk(&sha(script)));
    }
    wire.expect(&format!("EVALSHA {} 0", sha(used).to_uppercase()), bulk("c"));
    for number in 0..499 {
        eval(&mut wire, &format!("return {number}"));
    }
    let exists = format!("SCRIPT EXISTS {}", [loaded, promoted, used, idle].map(sha).join(" "));
    wire.expect(&exists, "*4\r\n:1\r\n:1\r\n:1\r\n:0\r\n");
    wire.expect("SCRIPT FLUSH", OK);
    wire.expect(&exists, "*4\r\n:0\r\n:0\r\n:0\r\n:0\r\n");
}

#[test]
fn a_script_past_its_limits_fails_alone() {
    let (_yard, mut wire) = start_with(frozen().option("script-memory-limit", ["2mb"]));
    wire.expect("SET k ada", OK);
    let too_much = "-ERR Script used more than its 2097152 bytes of memory\r\n";
    assert_eq!(eval(&mut wire, "local t while true do t = {t} end"), too_much);
    let big = "redis.call('set', 'big', ('x'):rep(9e5)) redis.call('mget', 'big', 'big', 'big')";
    assert_eq!(eval(&mut wire, big), too_much);
    let shared = "local t = {('x'):rep(999)} for i = 1, 60 do t = {t, t} end return t";
    assert_eq!(eval(&mut wire, shared), "-ERR Script's reply is too large\r\n");
    assert_eq!(eval(&mut wire, "return redis.call('get', KEYS[1])"), bulk("ada"));
}

#[test]
fn an_endless_script_can_be_killed_wherever_it_spins() {
    let (yard, mut runner) = start_with(frozen().threads(1).option("busy-reply-threshold", ["1"]));
    let mut other = Wire::to(&yard);
    for script in [
        "while true do pcall(function() while true do end end) end",
        "coroutine.wrap(function() while true do redis.call('ping') end end)()",
        "return ('a'):rep(1e4):find('.-.-.-.-.-b')",
    ] {
        runner.send_words(&["EVAL", script, "0"]);
        eventually(|| other.ask("SCRIPT KILL") == OK);
        let killed = "-ERR Script killed by user with SCRIPT KILL...";
        let place = format!("script: {}, on @user_script:1.", sha(script));
        assert_eq!(runner.read(), format!("{killed} {place}\r\n"));
        assert_eq!(eval(&mut other, "return 1"), ":1\r\n");
    }
}

#[test]
fn what_a_script_does_to_its_arguments_never_reaches_the_next() {
    let (_yard, mut wire) =
        crate::rig::start_with(crate::rig::frozen().threads(1).option("script-plans", ["no"]));
    for meddling in [
        "ARGV[2] = 'x'",
        "table.insert(ARGV, 'x')",
        "ARGV.left = 1",
        "setmetatable(ARGV, {__index = KEYS})",
    ] {
        wire.ask_words(&["EVAL", meddling, "2", "a", "b", "old"]);
        let reply = wire.ask_words(&[
            "EVAL",
            "return {ARGV[1], ARGV[2] or ARGV.left or 'none'}",
            "2",
            "a",
            "b",
            "new",
        ]);
        assert_eq!(reply, crate::rig::bulks(&["new", "none"]), "{meddling}");
    }
}
