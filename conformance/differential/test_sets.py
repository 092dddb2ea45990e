from rig.checks import scan_page, shape, unordered
from rig.samples import INT_MAX, INT_MIN, LATER_MS, ONE_OF_EACH
from rig.wire import every

TARGETS = ["set", "missing", "string"]
OPERANDS = ["set", "other", "missing", "string"]


def test_members(both):
    both.same(ONE_OF_EACH, every("SCARD", TARGETS), every("SISMEMBER", TARGETS, ["a", "no"]))
    both.same(every("SMISMEMBER", TARGETS, "a no a"), every("SMEMBERS", TARGETS[1:]))
    both.same(every("SADD", TARGETS, ["a", "d d 1 01 ''"]), "SMEMBERS set", by=unordered)
    both.same(every("SREM", TARGETS, ["no", "a a b", "c d 1 01 ''"]))
    both.same_keys()


def test_move(both):
    for command in every("SMOVE", OPERANDS, OPERANDS, ["a", "no"]).split("\n"):
        both.same("FLUSHALL", ONE_OF_EACH, "SADD other a", command)
        both.same_keys()


def test_algebra(both):
    both.same(ONE_OF_EACH, "SADD other b c d")
    both.same(every(["SINTER", "SUNION", "SDIFF"], OPERANDS, ["", *OPERANDS]), by=unordered)
    both.same(
        every(
            f"SET out x PXAT {LATER_MS}\n",
            ["SINTERSTORE out", "SUNIONSTORE out", "SDIFFSTORE out"],
            OPERANDS,
            ["", *OPERANDS],
            "\nSMEMBERS out\nPEXPIRETIME out",
        ),
        "SDIFFSTORE set set other\nSMEMBERS set",
        by=unordered,
    )


def test_size_of_an_intersection(both):
    limits = ["", "LIMIT 0", "LIMIT 1", "LIMIT 9", "LIMIT -1", "LIMIT x", "LIMIT", "what"]
    both.same(ONE_OF_EACH, "SADD other b c d", every("SINTERCARD 2", OPERANDS, OPERANDS, limits))
    both.same(every("SINTERCARD", [0, -1, 1, 3, "x", INT_MAX], "set other"))


def test_random_members(both):
    counts = ["", 0, 1, 2, 5, -1, -5, "x", INT_MIN, "1 1"]
    both.same(ONE_OF_EACH, every("SRANDMEMBER", TARGETS, counts), by=shape)
    both.same(every("SADD set a b c\nSPOP", TARGETS, counts, "\nDEL set"), by=shape)
    both.same(every("SADD one m\n", ["SRANDMEMBER one", "SPOP one"], counts, "\nEXISTS one"))


def test_scan(both):
    options = ["", "MATCH a", "COUNT 100", "COUNT 0", "NOVALUES", "MATCH"]
    both.same(ONE_OF_EACH, every("SSCAN", TARGETS, ["0", "x"], options), by=scan_page)
