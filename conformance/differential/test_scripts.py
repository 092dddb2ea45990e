import pytest
from rig.checks import error_code, kind
from rig.samples import ONE_OF_EACH
from rig.servers import wait_until
from rig.wire import every


def scripts(text, *arguments, command="EVAL"):
    """An EVAL for each line."""
    return [[command, line.strip(), *(arguments or [0])] for line in text.strip().split("\n")]


def returning(text, prelude=""):
    """An EVAL for each expression; they are parted by line ends and ` ; `."""
    parts = [part.strip() for line in text.strip().split("\n") for part in line.split(" ; ")]
    return [["EVAL", f"{prelude} return {part}", 0] for part in parts]


@pytest.mark.parametrize("prelude", ["", "redis.setresp(3)"], ids=["plain", "setresp3"])
def test_lua_values_become_replies(both, prelude):
    values = r"""
        1 ; -7.9 ; 0.99 ; 2^53 ; -2^63 ; 'text' ; '' ; 'a\0b' ; true ; false ; nil ; 1, 2
        {} ; {1, 'a', {2, {}}} ; {1, nil, 3} ; {true, false} ; {a = 1} ; {[2] = 1} ; type
        {ok = 'FINE'} ; {err = 'BAD thing'} ; {err = 'lone'} ; {err = ''} ; {ok = 1} ; {err = 1}
        {ok = 'a\r\nb'} ; {err = 'E a\r\nb'} ; {ok = 'a', err = 'E b'} ; {{ok = 'a'}, {err = 'E b'}}
        {double = 1.5} ; {double = 3} ; {double = 1/0} ; {double = 'x'} ; {map = {a = 1}}
        {map = {}} ; {set = {a = true}} ; {big_number = '123456789012345678901234567890'}
        {verbatim_string = {format = 'txt', string = 'hi'}} ; {verbatim_string = {string = 'hi'}}
        redis.status_reply('A b') ; redis.error_reply('A b') ; redis.error_reply('lone')
        redis.error_reply('-X y') ; redis.error_reply() ; redis.status_reply(1) ; cjson.null
    """
    both.same(*returning(values, prelude))


@pytest.mark.parametrize("version", [2, 3])
def test_replies_become_lua_values(both, version):
    describe = """
        local function describe(value)
            if type(value) ~= 'table' then return type(value) .. ':' .. tostring(value) end
            local parts = {}
            for k, v in pairs(value) do parts[#parts + 1] = k .. '=' .. describe(v) end
            table.sort(parts)
            return '{' .. table.concat(parts, ',') .. '}'
        end
    """
    script = f"{describe} redis.setresp({version}) return describe(redis.pcall(unpack(ARGV)))"
    calls = ["GET string", "GET no", "GET list", "INCR n", "PING", "TYPE no", "MGET string no"]
    calls += ["HGETALL one", "HGETALL no", "SMEMBERS single", "ZSCORE zset a", "LPOP no 1", "NOPE"]
    calls += ["ZRANGE zset 0 -1 WITHSCORES", "BLPOP no 0", "INCRBYFLOAT f 1.5", "GET", "WAIT 1 0"]
    both.same(ONE_OF_EACH, "HSET one f v", "SADD single m")
    both.same(*(["EVAL", script, 0, *call.split()] for call in calls))


def test_numbers_as_arguments(both):
    numbers = "1 3e8 -1e6 9/3 0.1 1/3 2^53 2^62 2^63 1e19 1e100 1e-7 -0.0 1/0 4102444800000.5"
    both.same(
        *returning(" ; ".join(f"{{redis.call('echo', {n}), '' .. {n}}}" for n in numbers.split()))
    )


def test_errors(both):
    both.same(
        ONE_OF_EACH,
        *returning("""
            error('x') ; error('x', 0) ; error({err = 'MINE x'}) ; error(redis.error_reply('A b'))
            error(7) ; nil + 1 ; {} .. 'a' ; undefined ; redis.nothing() ; assert(false) ; ) ; 'open
            redis.call() ; redis.pcall() ; redis.call('nope') ; redis.call('get') ; redis.call(1)
            redis.call('get', 'list') ; redis.pcall('get', 'list') ; redis.call('get', {})
            redis.call('get', true) ; redis.pcall('get', nil) ; redis.call('client', 'nope')
            {pcall(redis.call, 'get', 'list')} ; {pcall(error, 'x')} ; {pcall(error, {err = 'E x'})}
            redis.setresp(4) ; redis.setresp() ; redis.sha1hex() ; redis.log() ; redis.log(9, 'x')
            redis.log('x', 'y') ; redis.set_repl(9) ; redis.set_repl() ; redis.acl_check_cmd('nope')
        """),
        ["EVAL", "redis.call('set', 'kept', 1)\n\nredis.call('incr', 'list')", 0],
        "GET kept",
    )


def test_the_sandbox(both):
    both.same(
        *scripts("""
            x = 1
            redis = nil
            redis.call = nil
            string.len = nil
            cjson.encode = nil
            function f() end
            rawset(_G, 'x', 1)
            setmetatable(_G, {})
            KEYS[1] = 'mine' return KEYS
        """),
        *returning("""
            io ; require ; print ; dofile ; loadfile ; setfenv ; getfenv ; debug ; package ; server
            type(os.clock) ; type(os.execute) ; type(coroutine) ; loadstring('return 1')()
            _VERSION
            redis.sha1hex('') ; redis.sha1hex(12) ; redis.replicate_commands() ; redis.REDIS_VERSION
            redis.REDIS_VERSION_NUM ; redis.set_repl(redis.REPL_ALL)
            redis.acl_check_cmd('get', 'k')
            {redis.LOG_DEBUG, redis.LOG_VERBOSE, redis.LOG_NOTICE, redis.LOG_WARNING}
            {redis.REPL_NONE, redis.REPL_AOF, redis.REPL_SLAVE, redis.REPL_REPLICA, redis.REPL_ALL}
            redis.log(redis.LOG_DEBUG, 'x') ; redis.breakpoint() ; redis.debug('x')
            table.getn({1})
        """),
    )


def test_commands_that_scripts_may_not_call(both):
    calls = ["MULTI", "EXEC", "WATCH k", "SUBSCRIBE c", "EVAL 1 0", "SCRIPT FLUSH", "CLIENT ID"]
    calls += ["CONFIG GET x", "AUTH x", "HELLO", "ROLE", "MONITOR", "QUIT", "RESET", "SHUTDOWN"]
    both.same(every("EVAL 'return redis.call(unpack(ARGV))' 0", calls))
    both.same("EVAL \"redis.call('select', 1) redis.call('set', 'k', 1)\" 0", "GET k")
    both.same("SELECT 1", "EVAL \"return redis.call('get', 'k')\" 0")


def test_keys_and_arguments(both):
    both.same(every("EVAL 'return {KEYS, ARGV}'", [0, 1, 2, 3, -1, "x", "1.0"], "a b"))
    both.same(["EVAL", "return {KEYS, #ARGV[1]}", 1, b"\0\xff", b"a\0b"], "EVAL '' 0")


def test_the_cache(both):
    sha = both.same("SCRIPT LOAD 'return ARGV[1]'").text.decode()
    shas = [sha, sha.upper(), "0" * 40, "short"]
    calls = every(["EVALSHA", "EVALSHA_RO"], shas, ["0 a", "2 a"])
    both.same(calls, ["SCRIPT", "EXISTS", *shas], "SCRIPT LOAD 'return )'", "SCRIPT KILL")
    both.same(every("SCRIPT FLUSH", ["", "SYNC", "async", "x", "SYNC x"]), calls)
    both.same("EVAL 'return ARGV[1]' 0", calls, "FLUSHALL", ["SCRIPT", "EXISTS", sha])
    both.same(every("FUNCTION FLUSH", ["", "SYNC", "async", "x"]), "SCRIPT NOPE")
    both.same("SCRIPT HELP", by=kind)


def test_read_only_scripts_and_shebangs(both):
    bodies = ["return redis.call('get', 'k')", "return redis.call('del', 'k')", "error('x')"]
    bodies += ["return redis.pcall('publish', 'c', 'm')"]
    heads = ["", "#!lua\n", "#!lua flags=\n", "#!lua flags=no-writes\n", "#!lua flags=what\n"]
    heads += ["#!lua flags=allow-oom,allow-stale,no-cluster,allow-cross-slot-keys\n", "#!js\n"]
    heads += ["#!lua name=x\n", "#!lua ", "#!\n"]
    for command in ("EVAL", "EVAL_RO"):
        both.same(*([command, head + body, 0] for head in heads for body in bodies))


def test_time_stands_still(both):
    wait = "local start = os.clock() while os.clock() - start < 0.004 do end"
    script = f"redis.call('set', 'k', 'v', 'px', 1) {wait} return redis.call('pttl', 'k')"
    assert both.same(["EVAL", script, 0]).text == b"1"


def test_libraries(both):
    both.same(
        *returning(r"""
            cjson.encode({1, 'a/b', true, cjson.null, 1.5, {}}) ; cjson.encode({a = {b = 1e20}})
            cjson.encode('\0\n"\127\255') ; cjson.encode({[1] = 1, [3] = 3}) ; cjson.encode(2^53)
            cjson.decode('[1, 2.5, "\\u00e9\\ud83d\\ude00", null, [], false]')
            cjson.decode('{"a":1}').a
            cmsgpack.pack(1, -1, 200, -200, 70000, 2^40, 1.5, 0.1, 'a', true, nil, {}, {1}, {a = 1})
            {cmsgpack.unpack(cmsgpack.pack({1, {2}}, 'x'))} ; {cmsgpack.unpack_one('\1\2')}
            {cmsgpack.unpack_limit('\1\2\3', 2)} ; struct.pack('>I2<i4bBs', 1, -2, -3, 4, 'x')
            {struct.unpack('dLc0', struct.pack('dLc0', 9, 2, 'ab'))} ; struct.size('!4bi')
            {bit.band(13, 6), bit.bor(1, 2, 4), bit.bxor(5, 3), bit.bnot(0), bit.tobit(2^32 + 1)}
            {bit.lshift(1, 31), bit.rshift(-1, 28), bit.arshift(-256, 4)}
            {bit.rol(1, 33), bit.ror(1, 1)}
            {bit.bswap(1), bit.tohex(255), bit.tohex(255, -4)}
            string.format('%d %5.2f %q', 1, 2, 'a')
            cjson.decode('{"a":') ; cjson.decode('[1,]') ; cjson.encode(0/0) ; cjson.encode(type)
            cmsgpack.unpack('\205') ; cmsgpack.pack() ; struct.unpack('>I4', 'a') ; bit.band('x')
        """)
    )


def test_an_endless_script(start):
    pair = start("--busy-reply-threshold", "10")
    runner, both = pair.connect(), pair.connect()

    def run_until_busy(script):
        runner.send(["EVAL", script, 0])
        for side in both.sides:
            wait_until(lambda side=side: side.ask("GET k").kind == "-", "the server is busy")

    run_until_busy("while true do end")
    both.same("GET k", "PING", "EVAL 'return 1' 0", "NOPE", "MULTI", "GET k", "EXEC", "SCRIPT KILL")
    runner.same_next()
    both.same("GET k", "SCRIPT KILL")
    run_until_busy("redis.call('set', 'k', 1) while true do end")
    both.same("SCRIPT KILL", "SHUTDOWN", by=error_code)
    both.same("SHUTDOWN NOSAVE")
