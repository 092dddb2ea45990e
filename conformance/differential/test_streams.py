import random

import pytest
from rig.checks import about_stream_times as about
from rig.checks import after, kind, scan_page, shape
from rig.samples import INT_MAX, KEYS, LATER_MS, NOT_INTEGERS, ONE_OF_EACH
from rig.wire import every

LAST = 2**64 - 1
FIVE = "\n".join(f"XADD s {ms} n {ms}" for ms in range(1, 6))
# Ada holds 1 and 2, Bob holds 3, and nobody has been given 4 and 5.
PENDING = f"""
    {FIVE}
    XGROUP CREATE s g 0
    XREADGROUP GROUP g ada COUNT 2 STREAMS s >
    XREADGROUP GROUP g bob COUNT 1 STREAMS s >
"""
IDS = [0, 2, "2-0", "2-1", "02-00", "+2", "' 2'", "-", "+", "$", ">", "(2", "(", "(-", "2-*", "2-"]
IDS += ["-2", "''", "x", "1-2-3", LAST + 1, f"{LAST}-{LAST}", f"({LAST}-{LAST}", "(0-0", "0" * 128]
NUMBERS = [0, 1, -1, 2, INT_MAX, *NOT_INTEGERS[:3]]
ONE_OF_EACH_COMMAND = [
    *["XADD {} 9 f v", "XADD {} NOMKSTREAM 10 f v", "XLEN {}", "XRANGE {} - +", "XREVRANGE {} + -"],
    *["XREAD STREAMS {} 0", "XREADGROUP GROUP g eve STREAMS {} >", "XPENDING {} g", "XACK {} g 1"],
    *["XNACK {} g FAIL IDS 1 2", "XCLAIM {} g joe 0 3", "XAUTOCLAIM {} g kim 0 0", "XDEL {} 1"],
    *["XDELEX {} IDS 1 2", "XACKDEL {} g IDS 1 3", "XTRIM {} MAXLEN 2", "XSETID {} 99"],
    *["XCFGSET {} IDMP-MAXSIZE 5", "XIDMPRECORD {} p m 5", "XGROUP CREATE {} h $"],
    *["XGROUP CREATE {} i 0 MKSTREAM", "XGROUP SETID {} g 0", "XGROUP CREATECONSUMER {} g new"],
    *["XGROUP DELCONSUMER {} g ada", "XGROUP DESTROY {} g", "XINFO STREAM {}", "XINFO GROUPS {}"],
    *["XINFO CONSUMERS {} g", "XINFO STREAM {} FULL"],
]


@pytest.mark.parametrize("key", ["s", "string", "list", "missing"])
def test_each_command_with_its_events_and_what_it_counts_as_changed(pair, both, key):
    listener, tracker = pair.connect(), pair.connect(3)
    both.same("CONFIG SET notify-keyspace-events EAn")
    listener.same("PSUBSCRIBE *")
    tracker.same("CLIENT TRACKING ON")
    for command in ONE_OF_EACH_COMMAND:
        both.same("DEL s missing", ONE_OF_EACH, PENDING, f"WATCH {key}")
        tracker.same_stream(f"TYPE {key}", by=after(lambda frames: frames.items[-1]))
        both.same(command.format(key), "MULTI", "EXEC", by=about)
        listener.same_stream(label=command)
        tracker.same_stream(label=command)
        both.same_keys()


def test_a_stream_is_a_key_like_any_other_but_stays_when_empty(both):
    both.same(ONE_OF_EACH, PENDING, "TYPE s", "OBJECT ENCODING s", "GET s", "LLEN s", "COPY s t")
    both.same("XACK t g 1", "RENAME t u", "XTRIM s MAXLEN 0", "EXISTS s", "XADD s 5 f v")
    both.same(every("SCAN 0 COUNT 99 TYPE", [*KEYS, "stream"]), by=scan_page)
    both.same("XGROUP CREATE none g x MKSTREAM", "XADD none 0 f v", "EXISTS none")
    both.same("XGROUP HELP", "XINFO HELP", by=kind)
    both.same("XGROUP NOPE s", "XINFO NOPE s")
    both.same_keys()


def test_ids(both):
    for text in IDS:
        both.same("FLUSHALL", PENDING)
        templates = """
            XRANGE s {0} +|XRANGE s - {0}|XREVRANGE s {0} {0}|XREAD STREAMS s {0}|XADD t {0} f v
            XREADGROUP GROUP g ada STREAMS s {0}|XPENDING s g {0} {0} 9|XAUTOCLAIM s g eve 0 {0}
            XCLAIM s g ada 0 {0}|XCLAIM s g ada 0 1 LASTID {0}|XNACK s g FAIL IDS 1 {0}
            XGROUP CREATE s h {0}|XGROUP SETID s g {0}|XINFO GROUPS s|XACK s g 1 {0}|XACK s no {0}
            XACKDEL s g IDS 1 {0}|XDELEX s IDS 1 {0}|XDELEX no IDS 1 {0}|XDEL s 1 {0}|XDEL no {0}
            XTRIM s MINID {0}|XSETID s {0}|XSETID s 9 MAXDELETEDID {0}
        """
        both.same(templates.format(text).replace("|", "\n"), by=about)
        both.same_keys()


def test_new_ids(both):
    both.same("XADD clock * f v", by=shape)
    ids = ["0-*", "0-*", "7-*", "7-*", "6-*", "7-1", f"7-{LAST}", "7-*", "*-1", "x-*", 8, 8]
    ids += [LATER_MS, "*", f"{LATER_MS}-{LAST}", "*", f"{LAST}-{LAST}", "*", f"{LAST}-*", 1]
    both.same(every("XADD s", ids, "f v"), "XRANGE s - +", "XADD s * f", "XADD s * f v g")


def test_numbers(both):
    for number in NUMBERS:
        both.same("FLUSHALL", PENDING)
        templates = """
            XRANGE s - + COUNT {0}|XRANGE no - + COUNT {0}|XREAD COUNT {0} STREAMS s 0
            XINFO STREAM s FULL COUNT {0}|XPENDING s g - + {0}|XPENDING s g IDLE {0}000000 - + 9
            XREAD BLOCK {0} STREAMS s 0|XREADGROUP GROUP g eve COUNT {0} CLAIM 0 STREAMS s >
            XREADGROUP GROUP g eve CLAIM {0}000000 STREAMS s >|XCLAIM s g ada {0}000000 1
            XCLAIM s g ada 0 1 IDLE {0}|XCLAIM s g ada 0 2 TIME {0}
            XCLAIM s g ada 0 3 RETRYCOUNT {0}
            XNACK s g SILENT RETRYCOUNT {0} IDS 1 4|XNACK s g FAIL IDS {0} 5|XDELEX s IDS {0} 9
            XAUTOCLAIM s g bob 0 5 COUNT {0}|XAUTOCLAIM s g bob {0}000000 5
            XGROUP CREATE s h 0 ENTRIESREAD {0}|XGROUP SETID s g 2 ENTRIESREAD {0}
            XCFGSET s IDMP-DURATION {0}|XCFGSET s IDMP-MAXSIZE {0}|XTRIM s MAXLEN ~ 9 LIMIT {0}
            XTRIM s LIMIT {0}|XADD s LIMIT {0} 7 f v|XTRIM s MAXLEN {0}|XSETID s 9 ENTRIESADDED {0}
        """
        both.same(templates.format(number).replace("|", "\n"), by=about)
        both.same_keys()


@pytest.mark.parametrize(
    ("command", "words", "ending"),
    [
        ("XADD s", ["MAXLEN 9", "MINID ~ 0", "LIMIT 1", "ACKED", "DELREF", "MAXLEN"], "* f v"),
        ("XADD s", ["IDMP p m", "IDMP '' m", "IDMP p ''", "IDMPAUTO p", "IDMPAUTO ''"], "* f v"),
        ("XADD s", ["IDMP p m", "IDMPAUTO p", "NOMKSTREAM", "LIMIT 1"], "1-* f v"),
        ("XTRIM s", ["MAXLEN 9", "MINID = 0", "MAXLEN ~", "LIMIT 0", "ACKED", "IDMPAUTO p"], ""),
        ("XDELEX s", ["KEEPREF", "ACKED", "IDS 1 8", "IDS 2 9", "IDS", "x"], ""),
        ("XACKDEL s g", ["DELREF", "ACKED", "IDS 1 8", "IDS 2 9", "IDS", "x"], ""),
        ("XNACK s g FAIL", ["FORCE", "RETRYCOUNT 2", "RETRYCOUNT", "IDS 1 2", "IDS 2 9"], ""),
        ("XREAD", ["COUNT 1", "COUNT", "NOACK", "GROUP g c", "CLAIM 1", "STREAMS s", "0"], ""),
        ("XREADGROUP", ["COUNT 1", "NOACK", "GROUP g c", "GROUP", "CLAIM x"], "STREAMS s 0"),
        ("XREADGROUP GROUP g c", ["STREAMS", "s", "no", "0"], "0"),
        ("XCLAIM s g c 0", ["1", "FORCE", "JUSTID", "idle", "LASTID", "x"], ""),
        ("XAUTOCLAIM s g c 0 0", ["COUNT 1", "COUNT", "JUSTID", "x"], ""),
        ("XPENDING s g", ["IDLE 0", "- +", "9", "ada", "nobody x"], ""),
        ("XGROUP CREATE s new 0", ["MKSTREAM", "ENTRIESREAD 1", "ENTRIESREAD", "x"], ""),
        ("XGROUP SETID s g 0", ["MKSTREAM", "ENTRIESREAD 1", "ENTRIESREAD"], ""),
        ("XINFO STREAM s", ["FULL", "COUNT", "1"], ""),
        ("XCFGSET s", ["IDMP-DURATION 9", "IDMP-MAXSIZE 10001", "IDMP-MAXSIZE", "x"], ""),
        ("XIDMPRECORD s", ["p", "''", "1", "2"], ""),
        ("XSETID s", [f"{LATER_MS + 1}", "ENTRIESADDED 9", "MAXDELETEDID 2", "x"], ""),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) and value else "",
)
def test_options_in_any_order_and_number(both, command, words, ending):
    both.same(PENDING, f"XADD s {LATER_MS} f v")
    both.same(every(command, *[["", *words]] * 3, ending), by=about)


@pytest.mark.parametrize(("entries", "size"), [(100, 4096), (0, 500), (7, 0), (0, 40_000)])
def test_nodes_end_where_redis_ends_them(start, entries, size):
    options = ["--stream-node-max-entries", str(entries), "--stream-node-max-bytes", str(size)]
    both, rng, ms = start(*options).connect(), random.Random(size), 0
    for _ in range(30):
        commands = []
        for _ in range(50):
            ms += rng.choice([1, 1, 200, 5000, 2**33])
            number = rng.choice([-1, 1]) * rng.randrange(2 ** rng.randrange(66))
            text = "x" * rng.choice([0, 5, 63, 64, 125, 126, rng.randrange(5000) // 9, 4096])
            fields = rng.choice([["a", number], ["a", f"0{number}"], ["a", number, "b", text]])
            commands.append(["XADD", "s", f"{ms}-{rng.choice([0, 300, LAST])}", *fields])
        both.same(*commands, ["XDEL", "s", commands[-3][2]], "XINFO STREAM s", by=about)
    for length in range(1400, -1, -70):
        both.same(f"XTRIM s MAXLEN ~ {length}")


def test_an_approximate_trim_removes_a_hundred_nodes_at_most(start):
    both = start("--stream-node-max-entries", "2").connect()
    both.same(every("XADD s", range(1, 700), "f v"))
    both.same("XTRIM s MAXLEN ~ 0", "XADD s MINID ~ 999 700 f v", "XLEN s")
    both.same("XTRIM s MAXLEN ~ 0 LIMIT 0")


def test_idempotent_adds(both):
    both.same(f"XADD s {LATER_MS} f v", "XCFGSET s IDMP-MAXSIZE 2")
    both.same(every("XADD s IDMP", ["p", "q"], ["a", "a", "b", "c", "b", "a"], "* f v"))
    pairs = ["a 1 b 2", "b 2 a 1", "a 2 b 1", "ab c", "a bc", "a 1 a 1", "b 1 b 1", "1 a b 2"]
    both.same(every("XADD s IDMPAUTO p *", pairs), "XTRIM s MAXLEN 0", "COPY s t")
    both.same("XADD t IDMP q a * f v", "XCFGSET t IDMP-MAXSIZE 2", "XCFGSET s IDMP-DURATION 9")
    both.same_keys()


def test_new_streams_take_their_retention_from_the_settings(start):
    both = start("--stream-idmp-duration", "7").connect()
    both.same("XADD s 1 f v", "CONFIG SET stream-idmp-maxsize 3", "XGROUP CREATE t g 0 MKSTREAM")
    names = ["idmp-duration", "idmp-maxsize", "node-max-entries", "node-max-bytes"]
    both.same(every("CONFIG SET", [f"stream-{name}" for name in names], [-1, 86401]))
    both.same_keys()


READS = ["XREAD BLOCK 0 STREAMS other s $ $", "XREAD BLOCK 0 STREAMS s 7"]
READS += ["XREAD BLOCK 0 STREAMS new +", "XREADGROUP GROUP g eve COUNT 1 BLOCK 0 STREAMS s >"]
READS += ["XREADGROUP GROUP g joe NOACK BLOCK 0 STREAMS s >"]


@pytest.mark.parametrize(
    "write",
    [
        "XADD s 6 f v",
        "MULTI\nXADD s 6 f v\nXADD s 8 f v\nXADD new 1 f v\nXADD new 2 f v\nEXEC",
        "MULTI\nXADD s 6 f v\nXDEL s 6\nEXEC",
        "EVAL \"return redis.call('xadd', 's', 'maxlen', 1, 9, 'f', 'v')\" 0",
        "XADD other 1 f v",
        "DEL s\nXADD s 8 f v",
        "SET s text",
        "FLUSHALL",
        "PEXPIREAT s 1",
        "XGROUP DESTROY s g",
        "XGROUP SETID s g 0",
        "COPY s t\nXADD t 8 f v\nRENAME t s",
        "SELECT 1\nXADD s 8 f v\nSWAPDB 0 1\nSELECT 0",
    ],
    ids=lambda write: "-".join(line.split()[0] for line in write.splitlines()),
)
def test_which_blocked_readers_a_write_answers(pair, both, write):
    both.same(FIVE, "XGROUP CREATE s g $")
    readers = [pair.block(read) for read in READS]
    both.same(write, "PING")
    for field in ["blocked_clients", "total_blocking_keys", "total_blocking_keys_on_nokey"]:
        ours, theirs = (side.info("clients")[field] for side in both.sides)
        assert ours == theirs, field
    both.same_keys()
    both.same("FLUSHALL", "XADD s 99 f v", "XADD new 99 f v")
    for reader in readers:
        reader.same_next()


def test_a_read_that_cannot_wait_any_longer(both):
    both.same(FIVE, "XGROUP CREATE s g $")
    for read in READS:
        both.same(read.replace("BLOCK 0", "BLOCK 1"), "MULTI", read, "EXEC")
        both.same(["EVAL", "return redis.call(unpack(ARGV))", 0, *read.split()])


def test_a_reader_waits_for_an_entry_that_it_may_claim(pair, both):
    read = "XREADGROUP GROUP g eve BLOCK 0 CLAIM 1000000 STREAMS s >"
    both.same(PENDING, "XGROUP SETID s g $", "XCLAIM s g bob 0 1 IDLE 999950", read, by=about)
    reader = pair.block(read)
    both.same("XNACK s g FAIL IDS 1 2")
    reader.same_next(by=about)
    both.same_keys()


def test_a_woken_reader_still_tracks_its_key(pair, both):
    reader = pair.connect(3)
    reader.same("CLIENT TRACKING ON")
    reader.send("XREAD BLOCK 0 STREAMS s $")
    pair.wait_for("blocked_clients", 1)
    for ms in (1, 2):
        both.same(f"XADD s {ms} f v")
        reader.same_stream()


def test_finding_the_keys_of_a_read(both):
    reads = ["XREAD STREAMS a b 0 0", "XREAD COUNT 1 BLOCK 1 STREAMS streams 0", "XREAD COUNT 1 x"]
    reads += ["XREADGROUP GROUP streams streams NOACK CLAIM 1 STREAMS a >", "XINFO STREAM a"]
    both.same(every("COMMAND GETKEYS", reads))
    both.same("COMMAND INFO xread", by=after(lambda reply: reply.items[0].items[8]))
