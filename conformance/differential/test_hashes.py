from rig.checks import scan_page, scan_page_of_pairs, shape, unordered, unordered_pairs
from rig.samples import INT_MAX, INT_MIN, LATER_MS, NOT_FLOATS, NOT_INTEGERS, ONE_OF_EACH
from rig.wire import every

TARGETS = ["hash", "missing", "string"]


def test_reads(both):
    both.same(ONE_OF_EACH, every(["HGET", "HEXISTS", "HSTRLEN"], TARGETS, ["a", "b", "no"]))
    both.same(every("HLEN", TARGETS), every("HMGET", TARGETS, "a no a"))
    both.same(every(["HKEYS", "HVALS"], TARGETS), by=unordered)
    both.same(every("HGETALL", TARGETS), by=unordered_pairs)


def test_writes_keep_the_lease_until_the_hash_is_empty(both):
    both.same(ONE_OF_EACH, f"PEXPIREAT hash {LATER_MS}")
    both.same(every(["HSET", "HMSET"], TARGETS, ["a 2", "c 3 c 4 '' ''", "d 1 e"]))
    both.same(every("HSETNX", [*TARGETS, "new"], ["a 9", "f 9"]))
    both.same_keys()
    both.same(every("HDEL", TARGETS, ["no", "a a b", "c f ''"]), "HSET hash a 1")
    both.same_keys()


def test_get_and_delete(both):
    fields = ["FIELDS 1 no", "FIELDS 2 a a", "FIELDS 2 b", "FIELDS 0 b", "FIELDS x b", "WHAT 1 b"]
    both.same(ONE_OF_EACH, every("HGETDEL", TARGETS, [*fields, "FIELDS 1 a b", "fields 1 b"]))
    both.same_keys()


def test_counters(both):
    both.same(ONE_OF_EACH, every("HINCRBY", TARGETS, ["a", "b", "c"], [1, INT_MAX, INT_MIN, -9]))
    both.same(
        every("HINCRBY new f", NOT_INTEGERS), every("HINCRBYFLOAT new f", [*NOT_FLOATS, "inf"])
    )
    both.same(every("HSET h f", [*NOT_INTEGERS, "inf"], "\nHINCRBY h f 1\nHINCRBYFLOAT h f 1"))
    both.same(every("HINCRBYFLOAT", TARGETS, ["d", "b"], [0.1, 0.2, "1e3", -1000.3]))
    both.same_keys()


def test_random_fields(both):
    counts = ["", 0, 1, 2, 5, -1, -5, "x", INT_MIN]
    both.same(ONE_OF_EACH, "HSET one f v")
    both.same(every("HRANDFIELD", TARGETS, counts, ["", "WITHVALUES", "what"]), by=shape)
    both.same(every("HRANDFIELD one", counts, ["", "withvalues"]))
    both.same(f"HRANDFIELD one {-INT_MAX} WITHVALUES", f"HRANDFIELD one {INT_MAX}")


def test_scan(both):
    options = ["", "MATCH a", "MATCH no", "COUNT 100", "COUNT 0", "TYPE hash", "MATCH"]
    both.same(ONE_OF_EACH, every("HSCAN", TARGETS, ["0", "x"], options), by=scan_page_of_pairs)
    both.same("HSCAN hash 0 NOVALUES", by=scan_page)


def test_the_expiring_forms_with_no_expiry(both):
    fields = ["FIELDS 1 a 5", "FIELDS 2 a 6 c 7", "FIELDS 1 d 8", "FIELDS 2 a 1", "FIELDS 0 a 1"]
    both.same(ONE_OF_EACH, every("HSETEX", TARGETS, ["FXX", "FNX", "", "KEEPTTL"], fields))
    both.same(every("HGETEX", [*TARGETS, "no"], ["", "PERSIST"], ["FIELDS 2 a no", "FIELDS 2 a"]))
    both.same_keys()
