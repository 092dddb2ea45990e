"""Users: their rules, and what each then may do."""

import random
from hashlib import sha256

import pytest
from rig.checks import after, kind
from rig.grammar import draw
from rig.wire import CLOSED, every

RULES = [
    *["on", "OFF", "nopass", "resetpass", "reset", ">a", ">b", "<a", "skip-sanitize-payload"],
    *["#" + sha256(b"b").hexdigest(), "!" + sha256(b"b").hexdigest(), "clearselectors"],
    *["~*", "allkeys", "resetkeys", "~s*", "~?1", "%R~*", "%W~*", "%R~l*", "%w~l*", "%WR~[hzt]*"],
    *["&*", "allchannels", "resetchannels", "&c*", "&news"],
    *["+@all", "allcommands", "nocommands", "+@READ", "+@write", "-@fast", "-@slow", "+@hash"],
    *["-@list", "+@keyspace", "-@dangerous", "-@string", "+@sortedset", "-@blocking", "+@pubsub"],
    *["+get", "-SET", "+config", "-config", "+config|get", "-config|set", "+select|0", "-select"],
    *["-bgsave", "+latency|latest", "-cluster|meet"],
    *["(+@read ~*)", "( +@write %W~* )", "(+@all ~s1 ~l1 &c)", "()"],
]
BAD_RULES = [
    *["x", "%", "%~a", "%X~a", "%RR~a", "~a b", "&a b", "~a\0", "<no", "#abc", "!" + "A" * 64],
    *["+", "+@", "+@nope", "-nope", "+get|", "+|x", "+config|", "+config|nope", "-select|0"],
    *["+config|get|x", "+get|a|b", "(on)", "((+get))", "(+get", ")", " () ", "(&* &a)", "(~* ~a)"],
]


@pytest.fixture
def users(start):
    """Private servers, since a test's users would outlive it."""
    return start()


def logged_in(pair, *rules):
    pair.admin.same(["ACL", "SETUSER", "u", "reset", "on", ">pw", *rules])
    both = pair.connect()
    both.same("AUTH u pw")
    return both


def _without_times_and_client(log):
    varies = (b"age-seconds", b"client-info", b"timestamp-created", b"timestamp-last-updated")
    return [
        (entry.kind, name, value.kind if name.text in varies else value)
        for entry in log.items
        for name, value in zip(entry.items[::2], entry.items[1::2], strict=True)
    ]


denials = after(_without_times_and_client)


def test_making_and_deleting_users(users):
    both = users.connect()
    both.same("ACL LIST", "ACL WHOAMI", "ACL GETUSER default", "ACL GETUSER nope", "ACL SETUSER b")
    both.same("ACL SETUSER a on >x (~k +get ) %R", "ACL SETUSER 'a b'", "ACL GETUSER a", "ACL LIST")
    both.same(*(["ACL", "SETUSER", "c", "on", rule] for rule in BAD_RULES), "ACL USERS")
    both.same("CONFIG SET acl-pubsub-default allchannels", "ACL SETUSER d ()", "ACL SETUSER e &x")
    both.same("ACL LIST", "ACL DELUSER a default", "ACL DELUSER a nope a b", "ACL USERS")
    both.same("ACL LOAD", "ACL SAVE")


def test_generated_passwords(both):
    lengths = after(lambda reply: len(reply.text) if reply.kind == "$" else reply)
    both.same(every("ACL GENPASS", ["", 1, 5, 4096, 4097, 0, "x", "1 2"]), by=lengths)


def test_categories(both):
    ours, theirs = ([name.text for name in side.ask("ACL CAT").items] for side in both.sides)
    assert ours == [*theirs, b"lock", b"yard"]
    rows = [{row.text for row in side.ask("COMMAND LIST").items} for side in both.sides]
    shared = after(lambda reply: {row.text for row in reply.items} & rows[0] & rows[1])
    for command in ["ACL CAT", "COMMAND LIST FILTERBY ACLCAT"]:
        both.same(every(command, [name.decode() for name in theirs]), by=shared)
    both.same("ACL CAT all", "ACL CAT a b")
    both.same("ACL HELP", by=kind)


@pytest.mark.parametrize("seed", range(3))
def test_random_rules_allow_the_same_requests(users, seed):
    both, rng = users.connect(), random.Random(seed)
    others = ["PUBLISH c1 m", "SPUBLISH x m", "SUBSCRIBE c news x", "PSUBSCRIBE c*", "AUTH x"]
    others += ["PSUBSCRIBE c1", "SUNSUBSCRIBE x", "SELECT 0", "SELECT 1", "CONFIG GET x", "NOPE"]
    others += ["CONFIG SET x y", "CONFIG NOPE", "EVAL s 1 l1", "EVAL_RO s 1 l1", "WATCH h1"]
    for _ in range(60):
        rules = rng.choices(RULES, k=rng.randrange(5))
        both.same(["ACL", "SETUSER", "u", *rules], "ACL GETUSER u", "ACL LIST")
        both.same(every("ACL DRYRUN u", others), "ACL DRYRUN nope PING")
        both.same(*(["ACL", "DRYRUN", "u", *draw(rng, damaged=False).words] for _ in range(40)))


def test_logging_in(users):
    users.admin.same(
        "ACL SETUSER a on >1 >2 +@all", "ACL SETUSER b off >1", "ACL SETUSER c on nopass"
    )
    both = users.connect()
    both.same_in_turn(every("AUTH", ["a 1", "a 2", "a 3", "b 1", "nope 1", "1"], "\nACL WHOAMI"))
    both.same_in_turn("HELLO 2 AUTH a 3", "AUTH c any", "PING", "RESET", "ACL WHOAMI")
    both.same("ACL LOG", by=denials)
    for change in [
        "ACL SETUSER default off",
        "ACL SETUSER default on >x",
        "CONFIG SET requirepass y",
    ]:
        users.admin.same(change, "ACL GETUSER default")
        users.connect(2).same_in_turn("PING", "AUTH x", "PING", "AUTH default y", "PING")
    waiting = users.connect(2)
    waiting.same("PING")
    users.admin.same("CONFIG SET requirepass ''", "ACL LIST")
    waiting.same("PING")


def test_requests_transactions_and_scripts_are_checked_and_logged(users):
    both = logged_in(users, "+@all", "-incr", "~k*", "%R~r*", "&c*")
    requests = ["SET k 1", "INCR k", "INCR k", "SET r 1", "GET r", "MGET k x", "PUBLISH x m"]
    both.same(*requests, "SUBSCRIBE c x", "PSUBSCRIBE c1*", "MULTI", *requests, "EXEC")
    for call in ["call", "pcall", "acl_check_cmd"]:
        both.same(every(f"EVAL 'return redis.{call}(unpack(ARGV))' 0", requests))
    both.same("EVAL 'return 1' 1 r", "EVAL_RO 'return 1' 1 r")
    both.same("EVAL \"return redis.call('incr', KEYS[1])\" 1 k", "MULTI", "SET k 2", "PUBLISH c m")
    users.admin.same("ACL SETUSER u -set resetchannels")
    both.same("EXEC", "GET k", "ACL LOG x", "ACL LOG 1 2", "ACL LOG -1")
    both.same("ACL LOG", "ACL LOG 100", "ACL LOG 2", by=denials)
    ours, theirs = (side.info("stats") for side in both.sides)
    for field in (field for field in theirs if field.startswith("acl_")):
        assert (field, ours[field]) == (field, theirs[field])
    both.same("CONFIG SET acllog-max-len 1", "GET y")
    both.same("ACL LOG", "ACL LOG RESET", "ACL LOG", by=denials)


@pytest.mark.parametrize("keys", ["~k*", "~k* %W~*", "%R~*", "~*", "~k (+sort ~*)", "~k (+get ~*)"])
def test_sorting_by_other_keys_needs_all_keys(users, keys):
    both = logged_in(users, "+@all", *keys.split())
    both.same(every("SORT k", ["", "BY x*", "BY nosort", "GET #", "GET x*", "STORE k2"]))


def test_a_waiter_is_checked_again(users):
    both = logged_in(users, "+@all", "~*")
    both.send("BLPOP q 0")
    users.wait_for("blocked_clients", 1)
    users.admin.same("ACL SETUSER u resetkeys", "RPUSH q a", "LLEN q")
    assert both.same_next().text.startswith(b"NOPERM")


@pytest.mark.parametrize("join", ["SUBSCRIBE c1", "SSUBSCRIBE c1", "PSUBSCRIBE c*"])
def test_a_subscriber_that_loses_its_channel_is_closed(users, join):
    both = logged_in(users, "+@all", "&c*")
    both.same(join)
    users.admin.same("ACL SETUSER u resetchannels &d &c*")
    both.same("PING")
    users.admin.same("ACL SETUSER u resetchannels &d", "PUBLISH c1 m")
    assert both.same_next() == CLOSED


@pytest.mark.parametrize("ending", ["ACL DELUSER u", "CLIENT KILL USER u SKIPME no"])
def test_a_users_clients_are_closed(users, ending):
    both, other = logged_in(users, "+@all"), logged_in(users, "+@all")
    assert all(b" user=u " in side.ask("CLIENT INFO").text for side in both.sides)
    both.same("CLIENT KILL USER nope", ending)
    assert both.same_next() == other.same_next() == CLOSED
    users.admin.same("PING")


def test_users_as_directives(start):
    options = [
        "--user",
        "a",
        "on",
        ">x",
        "~k*",
        "(+get",
        "~g)",
        "--user",
        "default",
        "on",
        "nopass",
    ]
    start(*options, "+@all").connect().same("ACL LIST", "GET k")


def test_the_acl_file(start, tmp_path):
    file = tmp_path / "users.acl"
    file.write_text("user a on >x ~k* +@read (+set ~s)\n\nuser b on nopass +@all\n")
    pair = start("--aclfile", str(file))
    both, doomed = pair.connect(), pair.connect()
    both.same("ACL LIST", "CONFIG GET aclfile", "ACL SETUSER c on >y &c")
    saved = []
    for side in both.sides:
        side.ask("ACL SAVE")
        saved.append(file.read_text())
    assert saved[0] == saved[1]
    for text in ["user a x", "user a +nope", "user a #1"]:
        file.write_text(f"user z\n{text}\n")
        both.same("ACL LOAD", "ACL USERS")
    for text in ["user a\nuser a", "nope", "user a (+get"]:
        file.write_text(text)
        both.same("ACL LOAD", by=kind)
    doomed.same("AUTH b any")
    file.write_text("user a on\n")
    both.same("ACL LOAD", "ACL LIST", "ACL SAVE")
    assert doomed.same_next() == CLOSED
