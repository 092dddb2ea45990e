"""Pins what docs/differences.md lists: both what lockyard does, and that Redis does otherwise."""

import pytest
from rig.servers import wait_until
from rig.wire import Frame, parse

UNSUPPORTED = [
    *["PFSELFTEST"],
    *["LASTSAVE", "ARLEN a"],
    *["VCARD v", "REPLICAOF NO ONE", "LATENCY LATEST", "MODULE LIST"],
]


def replies(both, *commands):
    return [side.ask(*commands) for side in both.sides]


@pytest.mark.parametrize("command", UNSUPPORTED)
def test_what_is_unsupported_says_so(servers, command):
    ours, theirs = replies(servers.connect(), command)
    assert ours.text.startswith(b"ERR unknown ")
    assert b"lockyard does not support" in ours.text
    assert not theirs.text.startswith(b"ERR unknown ")


@pytest.mark.parametrize(
    ("command", "name"), [("ARLEN a", b"ARLEN"), ("cluster links", b"CLUSTER LINKS")]
)
def test_in_a_script_it_says_so_too(servers, command, name):
    ours, _ = replies(servers.connect(), f"EVAL 'return redis.call(unpack(ARGV))' 0 {command}")
    start = b"ERR Unknown Redis command called from script: lockyard does not support '%s'"
    assert ours.text.startswith(start % name)


def test_every_other_command_of_redis_is_served_or_says_so(servers):
    ours, theirs = ({row.text for row in r.items} for r in replies(servers.admin, "COMMAND LIST"))
    lacking = [row.split(b"|") for row in sorted(theirs - ours)]
    answers = servers.connect().lockyard.pipeline(parse(*lacking))
    assert [answer for answer in answers if b"does not support" not in answer.text] == []


def test_there_are_no_modules(both):
    ours, theirs = replies(both, "HELLO")
    assert ours.items[-1] == Frame("*", b"0") != theirs.items[-1]


def test_command_leaves_out_flags_that_mean_nothing_here(both):
    ours, theirs = (reply.items[0].items[2].items for reply in replies(both, "COMMAND INFO time"))
    assert {flag.text for flag in set(theirs) - set(ours)} == {b"loading", b"stale"}


def test_a_wrong_password_in_a_pipeline_is_answered(both):
    both.send("PING", "AUTH who x", "PING")
    ours, theirs = ([side.read(), side.read()][1] for side in both.sides)
    assert ours.text.startswith(b"WRONGPASS")
    assert theirs.text == b"PONG"


def test_nothing_is_evicted(start):
    both = start("--maxmemory-policy", "allkeys-lru").connect()
    ours, _ = replies(both, "SET lock me", "CONFIG SET maxmemory 1", "PING", "GET lock")
    assert ours.text == b"me"
    wait_until(lambda: both.redis.ask("EXISTS lock").text == b"0", "Redis evicts the lock")


def test_unread_output_is_bounded(both):
    ours, theirs = (r.items[1].text for r in replies(both, "CONFIG GET client-output-buffer-limit"))
    assert theirs.startswith(b"normal 0 0 0")
    assert not ours.startswith(b"normal 0 ")


def test_noloop_covers_scripts_in_broadcast_mode(servers):
    reader = servers.connect(3)
    reader.same("CLIENT TRACKING ON BCAST NOLOOP", ["EVAL", "redis.call('set', 'k', 1)", 0])
    assert [reply.kind for reply in replies(reader, "PING")] == ["+", ">"]


def test_a_corrupt_hyperloglog_is_always_refused(both):
    ours, theirs = replies(both, "PFADD p a", "APPEND p junk", "PFADD p b")
    assert ours.text.startswith(b"INVALIDOBJ")
    assert theirs.text == b"1"


def test_pfdebug_does_not_decode(both):
    ours, theirs = replies(both, "PFADD p", "PFDEBUG DECODE p")
    assert b"not supported" in ours.text
    assert theirs.text == b"Z:16384"


def test_the_lowest_integer_saturates_downwards(both):
    ours, theirs = replies(both, f"BITFIELD b OVERFLOW SAT SET i8 0 {-(2**63)} GET i8 0")
    assert (ours.items[1].text, theirs.items[1].text) == (b"-128", b"127")


def test_each_server_refuses_the_payload_of_the_other(both):
    ours, theirs = (reply.text for reply in replies(both, "SET k v", "DUMP k"))
    assert b"is from Redis" in both.lockyard.ask(["RESTORE", "new", 0, theirs]).text
    assert b"version or checksum" in both.redis.ask(["RESTORE", "new", 0, ours]).text


def test_a_stream_has_no_radix_tree(servers):
    both = servers.connect()
    both.same(*(["XADD", "s", ms, "f", "v"] for ms in range(1, 202)))
    sizes = [side.ask("XINFO STREAM s").items[3:6:2] for side in both.sides]
    assert [[int(size.text) for size in side] for side in sizes] == [[3, 4], [3, 8]]
