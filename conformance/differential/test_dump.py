"""Each server restores its own payloads, since the formats differ."""

from rig.checks import about_seconds, shape, unordered, unordered_pairs
from rig.samples import KEYS, LATER_MS, ONE_OF_EACH
from rig.wire import every

COPY = (
    "return redis.pcall('restore', KEYS[2], ARGV[1], redis.call('dump', KEYS[1]), unpack(ARGV, 2))"
)


def copy(source, destination):
    return f'EVAL "{COPY}" 2 {source} {destination}'


def test_every_type_comes_back(both):
    many = range(600)
    both.same(ONE_OF_EACH, "SET empty ''", "PFADD log a b", "ZADD scores inf a -inf b 0.1 c")
    both.same("SADD integers 3 1 2", ["SADD", "members", *many], ["RPUSH", "queue", *many])
    both.same(["HSET", "fields", *many, *many], ["ZADD", "ranks", *many, *many])
    both.same(every(f"HPEXPIREAT fields {LATER_MS} FIELDS 1", [0, 2]))
    for key in [key.text for key in both.same("KEYS *", by=unordered).items]:
        payloads = [side.ask(["DUMP", key]).text for side in both.sides]
        both.same_by_side(lambda side, k=key, p=payloads: ["RESTORE", k + b"2", 0, p[side]])
    both.same(every("DUMP", KEYS), by=shape)
    both.same("HPEXPIRETIME fields2 FIELDS 3 0 2 4")
    both.same("HGETALL fields2", by=unordered_pairs)
    both.same_keys()


def test_a_small_hash_keeps_its_leases_and_their_order(both):
    both.same("HSET h a 1 b 2 c 3 d 4", f"HPEXPIREAT h {LATER_MS} FIELDS 2 b d", copy("h", "g 0"))
    both.same("HGETALL g", "HPEXPIRETIME g FIELDS 4 a b c d", "OBJECT ENCODING g")


def test_a_stream_keeps_its_groups(both):
    both.same(every("XADD s", range(1, 7), "f v"), "XDEL s 2", "XADD e MAXLEN 0 5 f v")
    both.same("XGROUP CREATE s g 0", "XGROUP CREATE s late $", "XGROUP CREATECONSUMER s g idle")
    both.same("XREADGROUP GROUP g ada COUNT 3 STREAMS s >", "XCLAIM s g bob 0 3 RETRYCOUNT 7")
    both.same(copy("s", "t 0"), copy("e", "f 0"), every("XINFO STREAM", ["t", "f"]))
    both.same("XINFO GROUPS t", "XPENDING t g", "XREADGROUP GROUP g bob STREAMS t 0")
    both.same("XINFO STREAM t FULL", by=shape)


def test_options_and_their_events(pair, both):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __keyevent*")
    both.same("CONFIG SET notify-keyspace-events EAnoc")
    options = ["0", "900000 REPLACE", f"{LATER_MS} absttl replace", "1 ABSTTL", "1 ABSTTL REPLACE"]
    options += ["-1", "x", "0 what", "0 IDLETIME 5", "0 IDLETIME -1", "0 IDLETIME", "0 FREQ 255"]
    options += ["0 FREQ 256", "0 FREQ x", "0 FREQ 1 IDLETIME 1", "0 IDLETIME 1 FREQ 1"]
    for line in every([copy("string", key) for key in ("new", "string", "list")], options).split(
        "\n"
    ):
        both.same("FLUSHALL", ONE_OF_EACH, line)
        both.same_keys()
        listener.same_stream(label=line)


def test_damaged_payloads(both):
    both.same(ONE_OF_EACH, every("RESTORE", ["new", "string"], "0", ["''", "x", "x" * 20]))
    payloads = [side.ask("DUMP list").text for side in both.sides]
    for damage in (lambda p: p[1:], lambda p: p[:-1], lambda p: p + b"x", lambda p: b"x" + p[1:]):
        both.same_by_side(lambda side, damage=damage: ["RESTORE", "new", 0, damage(payloads[side])])


def test_idle_time_and_frequency(start):
    by_time = start().connect()
    by_time.same("SET k v", copy("k", "idle 0 IDLETIME 5000"), copy("k", "used 0 FREQ 100"))
    by_time.same("OBJECT IDLETIME idle", by=about_seconds)
    by_count = start("--maxmemory-policy", "allkeys-lfu", "--lfu-decay-time", "0").connect()
    by_count.same("SET k v", copy("k", "idle 0 IDLETIME 5000"), copy("k", "used 0 FREQ 100"))
    by_count.same("OBJECT FREQ idle", "OBJECT FREQ used")
