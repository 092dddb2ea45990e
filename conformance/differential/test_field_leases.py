import random

from rig.samples import INT_MAX, LATER_MS, LATER_S, ONE_OF_EACH
from rig.wire import every

TARGETS = ["hash", "missing", "string"]
SETTERS = ["HEXPIRE", "HPEXPIRE", "HEXPIREAT", "HPEXPIREAT"]
GETTERS = ["HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME"]
FIELDS = ["FIELDS 1 a", "fields 3 a no a", "FIELDS 2 a", "FIELDS 1 a b", "FIELDS 0 a", "FIELDS x a"]
FIELDS += ["WHAT 1 a", f"FIELDS {2**31} a", "FIELDS 1 a FIELDS 1 b", "NX NX NX", "NX FIELDS 1"]
DEADLINES = "\nHPEXPIRETIME hash FIELDS 3 a b c"


def test_conditions(both):
    start = f"DEL hash\nHSET hash a 1 b 2\nHPEXPIREAT hash {LATER_MS} FIELDS 1 a\nHPEXPIREAT hash"
    times = [0, LATER_MS - 1, LATER_MS, LATER_MS + 1]
    conditions = ["", "NX", "XX", "GT", "lt", "NX NX", "NX XX", "XX GT", "what"]
    both.same(every(start, times, conditions, "FIELDS 4 a b c a", DEADLINES))
    both.same(every(start, times, "FIELDS 2 a b", conditions, DEADLINES))


def test_times(both):
    both.same(ONE_OF_EACH)
    for setter in SETTERS:
        times = [LATER_S, 2**46 // 1000, 2**46 // 1000 + 1, 2**46, INT_MAX, -1, "x", 0]
        both.same("HSET hash a 1", every(setter, "hash", times, "FIELDS 1 a"))
    for ms in (LATER_MS, LATER_MS + 1, 2**46 - 1):
        both.same(f"HPEXPIREAT hash {ms} FIELDS 1 b", every(GETTERS[2:], "hash FIELDS 1 b"))
    for lease in ("HEXPIRE hash 900", "HPEXPIRE hash 900001"):
        both.same_at_one_instant(f"{lease} FIELDS 1 b", every(GETTERS[:2], "hash FIELDS 2 b no"))


def test_wrong_arguments(both):
    both.same(ONE_OF_EACH, every([*GETTERS, "HPERSIST"], TARGETS, FIELDS))
    both.same(every("HPEXPIREAT", TARGETS, [LATER_MS, "x"], FIELDS))
    both.same_keys()


def test_getting_and_setting_with_a_lease(both):
    leases = ["", f"PXAT {LATER_MS}", f"exat {LATER_S + 5}", "KEEPTTL", "PERSIST", "EX 0", "PXAT 1"]
    leases += ["EX -1", "PX x", f"EX {INT_MAX}", f"PXAT {2**46}", "EX", "EX 9 PX 9", "FNX", "FXX"]
    start = f"FLUSHALL\n{ONE_OF_EACH}\nHPEXPIREAT hash {LATER_MS + 1} FIELDS 1 a\n"
    for name, fields in [("HGETEX", "FIELDS 3 a b a"), ("HSETEX", "FIELDS 3 a 5 c 6 a 7")]:
        both.same(every(start + name, TARGETS, leases, fields, DEADLINES, "\nHGETALL hash"))
        both.same(every(start + name, "hash", fields, leases, DEADLINES), every(name, "h", FIELDS))
    both.same_at_one_instant("HSETEX h EX 9 FIELDS 1 a 1", "HTTL h FIELDS 1 a")
    both.same_at_one_instant("HGETEX h PX 9000 FIELDS 1 a", "HPTTL h FIELDS 1 a")


def test_which_writes_keep_a_lease(both):
    writes = ["HSET h a 1", "HMSET h a 1", "HSETNX h a 1", "HINCRBY h a 1", "HINCRBYFLOAT h a 1"]
    writes += ["HDEL h a\nHSET h a 1", "RENAME h g\nCOPY g h", "PERSIST h", f"HSET h c {'x' * 65}"]
    start = f"FLUSHALL\nHSETEX h PXAT {LATER_MS} FIELDS 2 a 1 b 2\n"
    both.same(every(start, writes, "\nHPEXPIRETIME h FIELDS 2 a b\nOBJECT ENCODING h"))


def test_a_small_hash_is_in_the_order_of_its_leases(both):
    rng = random.Random(1)
    for _ in range(400):
        field, ms = rng.choice("abcdef"), LATER_MS + rng.randrange(3)
        writes = [f"HSET h {field} 1", f"HPERSIST h FIELDS 1 {field}", f"HINCRBY h {field} 1"]
        writes += [f"HPEXPIREAT h {ms} FIELDS 1 {field}", f"HSETEX h PXAT {ms} FIELDS 1 {field} 1"]
        both.same(rng.choice(writes), "HKEYS h")


def test_the_end_of_a_lease_is_announced_unasked(pair, both):
    listener = pair.connect()
    both.same("HSET h a 1", "CONFIG SET notify-keyspace-events KghS")
    listener.same("PSUBSCRIBE __*")
    both.same("HPEXPIRE h 5 FIELDS 1 a")
    assert listener.same_next(5).items[-1].text == b"del"


def test_events_name_their_fields(pair, both):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __*")
    writes = ["HSET h a 1 bb 2 a 3", "HSETNX h c 1", "HINCRBY h a 1", "HINCRBYFLOAT h a 1"]
    writes += ["HEXPIRE h 900 FIELDS 3 a no a", "HPERSIST h FIELDS 2 a c", "HDEL h no c"]
    writes += ["HGETEX h EX 900 FIELDS 2 a no", "HSETEX h EX 0 FIELDS 2 d 1 e 1"]
    writes += ["HGETDEL h FIELDS 2 no a", ["HSET", "line\nend", "a", 1], "SET k v"]
    for letters in ["hS", "hT", "hI", "hV", "KEASTIV", "gSTIV"]:
        both.same("FLUSHALL", f"CONFIG SET notify-keyspace-events {letters}", *writes)
        listener.same_stream(label=letters)
