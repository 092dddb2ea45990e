from rig.checks import scan_page_of_pairs, shape
from rig.samples import INDEXES, INT_MAX, INT_MIN, NOT_FLOATS, ONE_OF_EACH
from rig.wire import every

TARGETS = ["k", "missing", "string"]
SCORED = "ZADD k -inf low 1 a 2 b 2 c 3.5 d inf high"
NAMED = "ZADD k 0 '' 0 a 0 aa 0 b 0 c"
BOUNDS = ["-inf", "(-inf", 1, "(1", 2, "(2", 3.5, "+inf", "(inf", "x", "(", "nan", "''"]
NAMES = ["-", "+", "[", "(", "[a", "(a", "[b", "(c", "a", "''", "+a"]
LIMITS = [
    "",
    "LIMIT 1 2",
    "LIMIT 0 0",
    "LIMIT 2 -1",
    "LIMIT -1 2",
    "LIMIT 9 1",
    "LIMIT 1",
    "LIMIT x 1",
]


def on_a_fresh_set(both, commands, start=SCORED):
    end = "ZRANGE k 0 -1 WITHSCORES\nEXISTS k missing"
    lines = (f"DEL k missing\n{start}\n{line}\n{end}" for line in commands.split("\n"))
    both.same(ONE_OF_EACH, *lines)


def test_add(both):
    options = every(["", "NX", "xx", "NX XX"], ["", "GT", "LT", "GT LT"], ["", "CH", "INCR"])
    on_a_fresh_set(both, every("ZADD k", options.split("\n"), ["5 a", "0 a", "1 a 1 new"]))
    on_a_fresh_set(
        both, every("ZADD", TARGETS, ["XX 1 a", "XX INCR 1 a", "1 a 2", "NX CH", "1 a x b"])
    )
    on_a_fresh_set(both, every(["ZINCRBY k", "ZADD k INCR"], ["-inf", 0, "x"], ["high", "a", "n"]))


def test_scores_are_read_and_written_alike(both):
    scores = [0, "-0", 0.1, "1e15", "1e17", "1e21", "1e22", "1.5e300", "1e-4", "1e-5", "1.25e-7"]
    scores += [2**53 + 1, INT_MAX, 4102444800123, "123456789.125", "5e-324", "1e400", "1e-400"]
    scores += ["+1", ".5", "5.", "0x1f", "Infinity", "-INF", "1E2", *NOT_FLOATS]
    both.same(every("DEL k\nZADD k", scores, "m\nZSCORE k m\nZINCRBY k 0.2 m"))


def test_members(both):
    both.same(ONE_OF_EACH, SCORED, every("ZCARD", TARGETS), every("ZMSCORE", TARGETS, "a no high"))
    both.same(every("ZSCORE", TARGETS, ["d", "no"]))
    both.same(every(["ZRANK", "ZREVRANK"], TARGETS, ["c", "no"], ["", "WITHSCORE", "x", "x y"]))
    on_a_fresh_set(both, every("ZREM", TARGETS, ["no", "a a", "low a b c d high"]))


def test_ranges_by_rank(both):
    both.same(ONE_OF_EACH, SCORED, every(["ZRANGE k", "ZREVRANGE k"], INDEXES, INDEXES))
    options = ["", "REV", "WITHSCORES", "rev withscores", "LIMIT 0 1", "LIMIT 0 -1", "REV REV", "x"]
    both.same(every(["ZRANGE", "ZREVRANGE"], TARGETS, ["1 2", "x 2"], options))
    on_a_fresh_set(both, every("ZREMRANGEBYRANK k", INDEXES, [*INDEXES, "x"]))


def test_ranges_by_score(both):
    reads = ["ZCOUNT", "ZRANGEBYSCORE", "ZREVRANGEBYSCORE"]
    both.same(ONE_OF_EACH, SCORED, every(reads, "k", BOUNDS, BOUNDS))
    both.same(every(reads[1:], TARGETS, ["1 inf", "inf 1"], LIMITS, ["", "WITHSCORES", "REV"]))
    both.same(every("ZRANGE k", ["(1 inf", "inf 1"], "BYSCORE", ["", "REV", "BYLEX"], LIMITS))
    on_a_fresh_set(both, every("ZREMRANGEBYSCORE", TARGETS, BOUNDS, ["(2", "inf"]))


def test_ranges_by_name(both):
    reads = ["ZLEXCOUNT", "ZRANGEBYLEX", "ZREVRANGEBYLEX"]
    both.same(ONE_OF_EACH, NAMED, every(reads, "k", NAMES, NAMES))
    both.same(every(reads[1:], TARGETS, ["- +", "+ -"], [*LIMITS, "WITHSCORES"]))
    both.same(every("ZRANGE k", ["(a +", "+ [a"], "BYLEX", ["", "REV", "WITHSCORES"], LIMITS))
    on_a_fresh_set(both, every("ZREMRANGEBYLEX", TARGETS, NAMES, ["(b", "+"]), NAMED)


def test_stored_ranges(both):
    ranges = ["0 1", "5 1", "0 1 REV", "2 inf BYSCORE LIMIT 1 2", "0 -1 WITHSCORES"]
    on_a_fresh_set(both, every("ZRANGESTORE k", [*TARGETS, "zset"], ranges))
    on_a_fresh_set(both, "ZRANGESTORE k k [a [b BYLEX\nZRANGESTORE string k 0 0", NAMED)


def test_pops(both):
    on_a_fresh_set(both, every(["ZPOPMIN", "ZPOPMAX"], TARGETS, ["", 0, 1, 2, 99, -1, "x", "1 1"]))
    keys = ["1 k", "2 missing k", "1 missing", "2 string k", "0 k", "3 k"]
    on_a_fresh_set(both, every("ZMPOP", keys, ["MIN", "max", "x"], ["", "COUNT 9", "COUNT 0"]))


def test_algebra(both):
    operands = [
        "2 k zset",
        "2 zset set",
        "2 k missing",
        "2 k k",
        "1 set",
        "2 k string",
        "3 k",
        "0 k",
    ]
    options = ["", "WEIGHTS 2 -1", "WEIGHTS 0 inf", "WEIGHTS 1", "WEIGHTS x 1", "AGGREGATE"]
    options += every(["", "WEIGHTS 2 3"], "AGGREGATE", ["SUM", "min", "MAX", "COUNT", "x"]).split(
        "\n"
    )
    both.same(ONE_OF_EACH, SCORED)
    both.same(every(["ZUNION", "ZINTER", "ZDIFF"], operands, options, ["", "WITHSCORES"]))
    both.same(every("ZINTERCARD", operands, ["", "LIMIT 1", "LIMIT 0", "LIMIT -1", "WITHSCORES"]))
    stores = ["ZUNIONSTORE k", "ZINTERSTORE k", "ZDIFFSTORE k"]
    on_a_fresh_set(both, every(stores, operands, [*options[:3], "WITHSCORES"]))


def test_random_members(both):
    counts = ["", 0, 1, 2, 9, -1, -9, "x", INT_MIN]
    both.same(ONE_OF_EACH, SCORED, "ZADD one 1.5 m")
    both.same(every("ZRANDMEMBER", TARGETS, counts, ["", "WITHSCORES", "what"]), by=shape)
    both.same(every("ZRANDMEMBER one", counts, ["", "withscores"]))


def test_scan(both):
    options = ["", "MATCH ?", "COUNT 100", "COUNT 0", "NOVALUES"]
    both.same(
        ONE_OF_EACH, SCORED, every("ZSCAN", TARGETS, ["0", "x"], options), by=scan_page_of_pairs
    )


def test_ranks_in_a_large_set(both):
    both.same(["ZADD", "k", *(word for n in range(3000) for word in (n * 7919 % 101, f"m{n}"))])
    both.same("ZREMRANGEBYRANK k 700 1900", "ZREMRANGEBYSCORE k 3 (9", "ZPOPMAX k 150")
    both.same(every("ZRANK k", [f"m{n}" for n in range(0, 3000, 37)]))
    both.same("ZRANGE k 500 520", "ZRANGEBYSCORE k 10 90 LIMIT 400 20", "ZCOUNT k (11 80")
