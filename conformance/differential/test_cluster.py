"""One node that holds every slot."""

import pytest
from rig.checks import after, kind, shape, unordered
from rig.pair import start_pair
from rig.servers import wait_until
from rig.wire import every


@pytest.fixture(scope="module")
def cluster(compared):
    with start_pair("--cluster-enabled", "yes", compared=compared) as pair:
        # Lockyard holds the slots from the start.
        pair.admin.redis.ask("CLUSTER ADDSLOTSRANGE 0 16383")
        wait_until(
            lambda: b"cluster_state:ok" in pair.admin.redis.ask("CLUSTER INFO").text,
            "Redis serves its slots",
        )
        yield pair


@pytest.fixture
def node(cluster, protocol):
    cluster.reset()
    return cluster.connect(protocol)


def test_topology(node):
    def summary(frame):
        return frame.kind, [
            line for line in frame.text.split() if b"slots" in line or b"size" in line
        ][:5]

    def roles(frame):
        return frame.kind, [(words := frame.text.split())[2:4], words[7:]]

    node.same("CLUSTER SLOTS", "CLUSTER SHARDS", "CLUSTER MYID", "CLUSTER MYSHARDID", by=shape)
    node.same("CLUSTER INFO", by=after(summary))
    node.same("CLUSTER NODES", by=after(roles))
    node.same("CLUSTER HELP", by=kind)
    ids = [side.ask("CLUSTER MYID").text for side in node.sides]
    for name in ("REPLICAS", "SLAVES"):
        node.same_by_side(lambda side, name=name: ["CLUSTER", name, ids[side]])
        node.same(f"CLUSTER {name} nobody")
    node.same("READONLY", "READWRITE", "ASKING")


def test_slots(node):
    keys = ["''", "lock", "{a}b", "b{a}", "{}a", "{a", "a}{b}", "{{a}}", "{a}{b}", "\xff"]
    node.same(every("CLUSTER KEYSLOT", keys), "MSET {a}1 x {a}2 y")
    slots = [15495, 0, 16384, -1, "x"]
    node.same(every("CLUSTER COUNTKEYSINSLOT", slots))
    node.same(every("CLUSTER GETKEYSINSLOT", slots, [0, 9, -1]), by=unordered)


def test_keys_must_share_a_slot(node):
    node.same(
        every(["MGET", "DEL", "RENAME", "SUNION", "WATCH", "COPY"], ["a b", "{a}1 {a}2"]),
        "UNWATCH\nMSET a 1 b 2\nBLPOP a b 0\nZUNIONSTORE a 1 b\nSSUBSCRIBE a b\nSPUBLISH a m",
        "MULTI\nSET a 1\nSET b 1\nEXEC\nMULTI\nMGET a b\nEXEC\nMULTI\nSET a 1\nGET {a}1\nEXEC",
    )
    node.same_keys()


def test_there_is_one_database(node):
    node.same("SELECT 0", "SELECT 1", "SET k v", "MOVE k 1", "SWAPDB 0 1", "COPY k {k}2 DB 1")


def test_scripts(node):
    heads = ["", "#!lua\n", "#!lua flags=no-cluster\n", "#!lua flags=allow-cross-slot-keys\n"]
    bodies = ["return redis.call('get', 'b')", "return redis.call('mget', 'a', 'b')"]
    bodies += ["redis.call('get', 'a') return redis.call('get', 'b')"]
    for keys in ([0], [1, "a"], [2, "a", "b"]):
        node.same(*(["EVAL", head + body, *keys] for head in heads for body in bodies))


def test_a_plain_server_says_that_it_is_no_cluster(both):
    both.same(every("CLUSTER", ["INFO", "SLOTS", "NODES", "SHARDS", "MYID", "KEYSLOT k"]))


def test_sort_stays_in_its_slot(node):
    patterns = ["'#'", "{a}*", "x{a}*->f", "{b}*", "*{a}", "{}*", "{a*}", "a", "no", "?{a}*"]
    node.same("RPUSH {a}l 2 1", every("SORT {a}l", ["BY", "GET"], patterns))
    node.same("SORT {a}l STORE b", "GEORADIUS {a}g 0 0 1 m STORE b", "SORT {a}l STORE a")
