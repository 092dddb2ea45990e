"""What tools probe: MEMORY, OBJECT and SLOWLOG."""

from rig.checks import after, kind, shape
from rig.samples import KEYS, ONE_OF_EACH
from rig.wire import every


def test_memory_usage(both):
    both.same(ONE_OF_EACH)
    options = ["", "SAMPLES 0", "SAMPLES 1 samples 2", "SAMPLES -1", "SAMPLES x", "SAMPLES", "x 1"]
    both.same(every("MEMORY USAGE", KEYS, options), by=shape)
    both.same("MEMORY HELP", by=kind)


def test_memory_as_a_whole(both):
    both.same("MEMORY PURGE")
    both.same("MEMORY DOCTOR", "MEMORY MALLOC-STATS", "MEMORY STATS", by=kind)
    replies = [side.ask("MEMORY STATS").items for side in both.sides]
    ours, theirs = ({k: v.kind for k, v in zip(r[::2], r[1::2], strict=True)} for r in replies)
    assert ours.items() <= theirs.items()


def test_info_has_only_fields_that_redis_has(servers):
    both = servers.connect()
    ours, theirs = (side.info("memory") | side.info("persistence") for side in both.sides)
    assert (
        {"used_memory_rss", "used_memory_peak", "rdb_last_save_time"} < ours.keys() < theirs.keys()
    )
    varies = ("rdb_changes_since_last_save", "rdb_last_save_time")
    for field in (name for name in ours if name.startswith(("rdb", "aof")) and name not in varies):
        assert (field, ours[field]) == (field, theirs[field])


def test_idle_time_and_references(both):
    both.same(ONE_OF_EACH, every("OBJECT", ["REFCOUNT", "FREQ"], KEYS))
    both.same(every("OBJECT IDLETIME", KEYS), by=shape)
    both.same("OBJECT HELP", by=kind)


def test_which_commands_count_as_a_use(start):
    options = [
        "--maxmemory-policy",
        "allkeys-lfu",
        "--lfu-log-factor",
        "0",
        "--lfu-decay-time",
        "0",
    ]
    both = start(*options).connect()
    both.same(ONE_OF_EACH, every("OBJECT", ["FREQ", "IDLETIME"], KEYS))
    reads = ["GET", "STRLEN", "TOUCH", "EXISTS", "TYPE", "PTTL", "OBJECT REFCOUNT", "MGET"]
    for mode in ["OFF", "ON"]:
        both.same(f"CLIENT NO-TOUCH {mode}", every(reads, "string\nOBJECT FREQ string"))
        both.same(every(["HGET hash a", "HSET hash c 1", "HLEN hash"], "\nOBJECT FREQ hash"))


def _entries(log):
    return [(e.items[0], e.items[3], bool(e.items[4].text), e.items[5]) for e in log.items]


slow_entries = after(_entries)


def test_the_slow_log(start):
    pair = start("--slowlog-log-slower-than", "-1")
    both = pair.connect()
    both.same("CLIENT SETNAME me", "CONFIG SET slowlog-log-slower-than 0", "GET k", "GET", "NOPE")
    both.same("MULTI", "SET k v", "EXEC", "EVAL \"redis.call('del', 'k')\" 0")
    both.same(["SADD", "s", *range(30)], ["SADD", "s", *range(31)], ["MGET", "a" * 128, "a" * 130])
    waiter = pair.block("BLPOP q 0")
    both.same("SLOWLOG LEN", by=shape)
    both.same("RPUSH q a")
    waiter.same_next()
    both.same("CONFIG SET slowlog-log-slower-than -1")
    # The waits above sent INFO as often as they had to.
    without_info = after(
        lambda log: [e[1:] for e in _entries(log) if e[1].items[0].text != b"INFO"]
    )
    both.same("SLOWLOG GET -1", "SLOWLOG GET 2", "SLOWLOG GET 0", by=without_info)
    both.same(every("SLOWLOG", ["GET -2", "GET x", "GET 1 2", "RESET", "LEN", "GET"]))
    both.same("SLOWLOG HELP", by=kind)


def test_the_slow_log_has_limits_and_no_secrets(start):
    both = start("--slowlog-log-slower-than", "-1").connect(2)
    both.same("CONFIG SET slowlog-log-slower-than 0 requirepass '' masterauth x", "AUTH default x")
    both.same("ACL SETUSER u >x", "ACL GETUSER u", "ACL DELUSER u", "HELLO 9", "SLOWLOG LEN")
    both.same("HELLO 2 AUTH default x", by=kind)
    both.same("SLOWLOG GET", by=slow_entries)
    both.same(
        "CONFIG SET slowlog-max-len 2 slowlog-entry-max-argc 2 slowlog-entry-max-string-len 3"
    )
    both.same("MGET a b")
    both.same("SLOWLOG GET", by=slow_entries)
