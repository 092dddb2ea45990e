import pytest
from rig.checks import after, kind, shape
from rig.servers import wait_until
from rig.wire import every

REGISTER = "redis.register_function"


def library(body, name="lib"):
    return f"#!lua name={name}\n{body}"


def function(name, body, flags=""):
    callback = f"function(keys, args) {body} end"
    return f"{REGISTER}{{function_name='{name}', callback={callback}, flags={{{flags}}}}}\n"


ONE = function("one", "return 1")


def _in_order(frame):
    """Libraries and functions come in no fixed order."""
    items = tuple(map(_in_order, frame.items))
    return frame._replace(items=tuple(sorted(items)) if all(i.items for i in items) else items)


listing = after(_in_order)


def test_the_first_line(both):
    heads = ["", "#!lua name=a", "#!lua\n", "#!lua name=\n", "#!x name=a\n", "#! name=a\n"]
    heads += ["#!lua name=a name=b\n", "#!lua name=a x=1\n", '#!lua name="a\n', "#!x name=a-b\n"]
    heads += ["#!LUA NAME=A\n", '#!lua name="a"\n', "#!lua name=a\r\n"]
    for head in heads:
        both.same(["FUNCTION", "LOAD", head + ONE.strip()], "FUNCTION LIST", "FUNCTION FLUSH")


def test_what_a_library_can_do_as_it_loads(both):
    bodies = ["", "not lua", "x = 1", "redis.x = 1", "return redis.call('ping')", "error('x')"]
    bodies += [f"local a = {name} {ONE}" for name in ["math", "_G", "redis.setresp", "redis.log"]]
    bodies += [f"local a = redis.REDIS_VERSION:len() + redis.LOG_DEBUG {ONE}", ONE + ONE]
    nothing = "function() end"
    calls = ["()", "('f')", "('f', 1)", f"({{}}, {nothing})", f"(1, {nothing})", f"('', {nothing})"]
    calls += [f"('a b', {nothing})", f"('f', {nothing}, 1)", "{}", "{function_name='f'}", "{1}"]
    calls += ["{function_name={}}", "{callback=1}", "{description={}}", "{x=1}", "{[{}]=1}"]
    calls += ["{flags=1}", "{flags={1}}", "{flags={'x'}}"]
    flags = "flags={'allow-stale', 'NO-WRITES', 'no-cluster', 'allow-oom', 'allow-cross-slot-keys'}"
    calls += [f"{{FUNCTION_NAME='f', callback={nothing}, description=1, {flags}}}"]
    for body in bodies + [REGISTER + call for call in calls]:
        both.same(["FUNCTION", "LOAD", "REPLACE", library(body)], "FUNCTION LIST WITHCODE")


def test_a_library_that_never_ends_loading(servers):
    servers.connect().same(["FUNCTION", "LOAD", library("while true do end")], "FUNCTION LIST")


def test_what_a_function_can_do(both):
    bodies = ["return {keys, args}", "return KEYS", "x = 1", "error('x')", "error({err='MINE x'})"]
    bodies += ["return redis.call('incr', keys[1])", "return redis.call('nope')", "redis.call = 1"]
    bodies += ["return redis.pcall('lpop', keys[1])", "return redis.replicate_commands()", ONE]
    bodies += ["return early.call('ping')", "return early.REDIS_VERSION", "register('g', type)"]
    bodies += ["return _G.redis.call('ping')", "return cjson.encode(args)", "return redis.debug"]
    bodies += ["redis.setresp(3) return redis.call('hgetall', 'h')", "redis.call('select', 1)"]
    bodies += ["count = count + 1 return count", "return redis.call('fcall', 'f', 0)"]
    start = f"local early, register, count = redis, {REGISTER}, 0\n"
    for body in bodies:
        both.same(["FUNCTION", "LOAD", "REPLACE", library(start + function("f", body))])
        both.same("FCALL f 1 k a b", "FCALL F 1 k", "MULTI", "FCALL f 1 k", "EXEC", "GET k")
    both.same(every("FCALL", ["nope x", "f x", "f -1", "f 1"]))


def test_flags(start):
    both = start().connect()
    flags = {"plain": "", "reader": "'no-writes'", "thrifty": "'allow-oom'"}
    body = "return redis.call(unpack(args))"
    both.same(
        ["FUNCTION", "LOAD", library("".join(function(n, body, f) for n, f in flags.items()))]
    )
    calls = every(["FCALL", "FCALL_RO"], flags, "0", ["GET k", "SET k v"])
    both.same(calls, "CONFIG SET maxmemory 1", calls, ["FUNCTION", "LOAD", library(ONE, "other")])
    both.same(["EVAL_RO", "#!lua\nreturn 1", 0])
    both.same("CONFIG SET maxmemory 0", "ACL SETUSER default -set", calls)


def test_managing_libraries(both):
    two = function("two", "return 2")
    for source in [library(ONE), library(two), library(ONE.upper(), "b"), library(ONE, "b")]:
        both.same(["FUNCTION", "LOAD", source])
    both.same(["FUNCTION", "LOAD", library(two + function("three", "return 3"), "Other")])
    both.same(["FUNCTION", "LOAD", "REPLACE", library(two)], "FCALL one 0", "FUNCTION STATS")
    options = ["", "WITHCODE", "LIBRARYNAME o*", "LIBRARYNAME", "WITHCODE WITHCODE", "x"]
    both.same(every("FUNCTION LIST", options), by=listing)
    both.same(
        "FLUSHALL", "SCRIPT FLUSH", "FCALL one 0", "FUNCTION DELETE LIB", "FUNCTION DELETE lib"
    )
    both.same("FCALL one 0", "FUNCTION LOAD x y", "FUNCTION LOAD REPLACE", "FUNCTION KILL")
    both.same(every("FUNCTION FLUSH", ["x", "SYNC x", "ASYNC"]), "FUNCTION LIST", "FUNCTION STATS")
    both.same("FUNCTION HELP", by=kind)


@pytest.mark.parametrize("policy", [[], ["APPEND"], ["replace"], ["FLUSH"], ["x"], ["FLUSH", "x"]])
def test_dump_and_restore(both, policy):
    both.same(["FUNCTION", "LOAD", library(ONE)], "SET k v")
    both.same("FUNCTION DUMP", by=shape)
    saved, key = (
        [side.ask(dump).text for side in both.sides] for dump in ["FUNCTION DUMP", "DUMP k"]
    )
    others = [function("two", "return 2"), ONE]
    for there in [library(body, name) for body in others for name in ["lib", "other"]]:
        both.same("FUNCTION FLUSH", ["FUNCTION", "LOAD", there])
        both.same_by_side(lambda side: ["FUNCTION", "RESTORE", saved[side], *policy])
        both.same("FUNCTION LIST WITHCODE", by=listing)
    both.same_by_side(lambda side: ["FUNCTION", "RESTORE", key[side], *policy])
    both.same_by_side(lambda side: ["FUNCTION", "RESTORE", b"x" + saved[side], *policy])
    both.same_by_side(lambda side: ["RESTORE", "new", 0, saved[side]])


@pytest.mark.parametrize("endless", ["FCALL SPIN 0 a", "EVAL 'while true do end' 0"])
def test_each_kind_has_its_own_kill(start, endless):
    pair = start("--busy-reply-threshold", "1")
    both, runner = pair.connect(), pair.connect()
    both.same(["FUNCTION", "LOAD", library(function("spin", "while true do end"))])
    runner.send(endless)
    wait_until(lambda: all(side.ask("PING").kind == "-" for side in both.sides), "both are busy")
    right, wrong = ("FUNCTION", "SCRIPT") if endless.startswith("FCALL") else ("SCRIPT", "FUNCTION")
    without_duration = after(lambda r: (r.items[1].items[:5], r.items[2:]) if r.items else r)
    both.same("FUNCTION STATS", by=without_duration)
    both.same("PING", f"{wrong} KILL", f"{right} KILL")
    assert runner.same_next().text.startswith(b"ERR Script killed")
