"""Lockyard's command table, row by row."""

import random

import pytest
from rig.checks import after, kind, shape, unordered
from rig.grammar import draw
from rig.wire import every

OUR_OWN = ("lock.", "yard.", "sentinel")
# These concern loading, replication, the slow log and modules.
UNUSED_FLAGS = {b"loading", b"stale", b"skip_slowlog", b"no_mandatory_keys"}


def rows(side):
    return {name.text.decode() for name in side.ask("COMMAND LIST").items}


@pytest.fixture
def shared_rows(servers):
    return sorted(row for row in rows(servers.admin.lockyard) if not row.startswith(OUR_OWN))


def test_every_row_has_a_case(shared_rows, compared):
    """Runs last, and needs the whole suite to have run."""
    containers = {row.partition("|")[0] for row in shared_rows if "|" in row}
    assert [row for row in shared_rows if row not in compared | containers] == []


def test_only_our_own_rows_have_no_peer(servers):
    ours, theirs = map(rows, servers.admin.sides)
    assert ours - theirs == {row for row in ours if row.startswith(OUR_OWN)}


def test_arity_flags_key_positions_and_categories(both, shared_rows):
    def essentials(reply):
        name, arity, flags, *positions = reply.items[0].items[:6]
        return (
            name,
            arity,
            flags.kind,
            {flag.text for flag in flags.items} - UNUSED_FLAGS,
            positions,
            reply.items[0].items[6],
        )

    both.same(every("COMMAND INFO", shared_rows), by=after(essentials))


def test_the_wrong_number_of_arguments(both, shared_rows):
    for row in shared_rows:
        arity = int(both.redis.ask(["COMMAND", "INFO", row]).items[0].items[1].text)
        name = row.split("|")
        for count in [abs(arity) - 1, *([arity + 1] if arity > 0 else [])]:
            if count >= len(name):
                assert both.same([*name, *["1"] * (count - len(name))]).kind == "-"


def test_finding_keys(both):
    calls = ["GET k", "MSET a 1 b 2", "EVAL s 2 a b c", "EVAL s 0", "EVAL s 3 a", "BLPOP a b 0"]
    calls += ["ZUNIONSTORE d 2 a b", "LMPOP 2 a b LEFT", "MSETEX 2 a 1 b 2", "PING", "NOPE", "GET"]
    calls += ["SORT a BY store GET store LIMIT 0 1 STORE b STORE c", "SORT_RO a STORE b", "SORT a"]
    calls += ["GEORADIUS a 1 1 1 m STOREDIST b", "GEORADIUSBYMEMBER a store 1 m", "BITOP OR a b"]
    both.same(every("COMMAND", ["GETKEYS", "GETKEYSANDFLAGS"], calls))


def test_how_each_row_uses_its_keys(both, shared_rows):
    rng = random.Random(1)
    requests = [draw(rng, damaged=False).words for _ in range(3000)]
    for row in shared_rows:
        arity = int(both.redis.ask(["COMMAND", "INFO", row]).items[0].items[1].text)
        # Where a count of keys stands, 2 is a right one.
        name, words = row.split("|"), abs(arity) + (4 if arity < 0 else 0)
        requests.append([*name, *["2"] * (words - len(name))])
    both.same(*(["COMMAND", "GETKEYSANDFLAGS", *words] for words in requests))


def test_listing(both):
    both.same(
        "COMMAND INFO nope", "COMMAND DOCS nope", "COMMAND LIST x", "COMMAND LIST FILTERBY x y"
    )
    both.same(every("COMMAND LIST FILTERBY", ["PATTERN getr*", "MODULE nope"]), by=unordered)
    both.same("COMMAND COUNT", by=shape)
    both.same("COMMAND", "COMMAND DOCS get", "COMMAND HELP", by=kind)
