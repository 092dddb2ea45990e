from rig.samples import INDEXES, INT_MAX, INT_MIN, ONE_OF_EACH
from rig.wire import every

TARGETS = ["k", "missing", "string"]
COUNTS = [0, 1, 2, 100, -1, "x", INT_MAX]
ENDS = ["LEFT", "right", "UP"]


def on_a_fresh_list(both, commands):
    start = "DEL k missing\nRPUSH k a b c a b a"
    end = "LRANGE k 0 -1\nEXISTS k\nLRANGE missing 0 -1"
    both.same(ONE_OF_EACH, *(f"{start}\n{line}\n{end}" for line in commands.split("\n")))


def test_push_and_pop(both):
    on_a_fresh_list(both, every(["LPUSH", "RPUSH", "LPUSHX", "RPUSHX"], TARGETS, ["x", "x y ''"]))
    on_a_fresh_list(both, every(["LPOP", "RPOP"], TARGETS, ["", *COUNTS, "1 1"]))
    on_a_fresh_list(both, every("LLEN", TARGETS))


def test_by_index(both):
    indexes = [*INDEXES, "x"]
    on_a_fresh_list(both, every("LINDEX", TARGETS, indexes))
    on_a_fresh_list(both, every("LSET", TARGETS, indexes, "new"))
    on_a_fresh_list(both, every(["LRANGE k", "LTRIM k"], indexes, indexes))
    on_a_fresh_list(both, every(["LRANGE", "LTRIM"], TARGETS, ["0 1", "x 1"]))


def test_by_value(both):
    on_a_fresh_list(both, every("LREM", TARGETS, [*COUNTS, -2, INT_MIN], ["a", "no"]))
    on_a_fresh_list(both, every("LINSERT", TARGETS, ["BEFORE", "after", "AT"], ["b", "no"], "new"))
    ranks = ["", "RANK 2", "RANK -1", "RANK -3", "RANK 9", "RANK 0", f"RANK {INT_MIN}"]
    counts = ["", "COUNT 0", "COUNT 2", "COUNT -1"]
    on_a_fresh_list(both, every("LPOS k a", ranks, counts, ["", "MAXLEN 3", "MAXLEN -1"]))
    on_a_fresh_list(both, every("LPOS", TARGETS, "no", ["", "COUNT 1", "RANK", "RANK x", "x 1"]))


def test_moves(both):
    on_a_fresh_list(both, every("RPOPLPUSH", TARGETS, TARGETS))
    on_a_fresh_list(both, every("LMOVE", TARGETS, TARGETS, ENDS, ENDS))
    both.same("RPUSH one a", "EXPIRE one 9000", "LMOVE one one LEFT RIGHT")
    both.same_keys()


def test_pop_from_the_first_of_many(both):
    keys = ["1 k", "2 missing k", "1 missing", "2 string k", "2 k string", "0 k", "3 k", "x k"]
    counts = ["", "COUNT 2", "COUNT 99", "COUNT 0", "COUNT x", "COUNT", "COUNT 1 COUNT 1"]
    on_a_fresh_list(both, every("LMPOP", keys, ENDS, counts))
