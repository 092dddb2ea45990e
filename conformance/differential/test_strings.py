from rig.checks import about_milliseconds
from rig.samples import (
    INDEXES,
    INT_MAX,
    INT_MIN,
    KEYS,
    LATER_MS,
    LATER_S,
    NOT_FLOATS,
    NOT_INTEGERS,
    ONE_OF_EACH,
)
from rig.wire import every

LEASES = ["", "EX 1000", "px 1500500", f"EXAT {LATER_S}", f"PXAT {LATER_MS + 1}", "PXAT 1"]
BAD_LEASES = [0, -1, INT_MAX, INT_MIN, *NOT_INTEGERS]
STARTS = ["DEL k", "SET k 5", f"SET k 5 PXAT {LATER_MS}", "DEL k\nRPUSH k a"]


def from_every_start(both, commands):
    """Runs each command on a missing key, a string, a leased string and a list."""
    for start in STARTS:
        lines = [f"{start}\n{line}\nMGET k\nPEXPIRETIME k" for line in commands.split("\n")]
        both.same(*lines, by=about_milliseconds)


def test_set_with_every_option(both):
    conditions = ["", "NX", "xx", "IFEQ 5", "IFEQ 6", "IFNE 5", "ifne 6"]
    from_every_start(both, every("SET k new", conditions, ["", "GET"], [*LEASES, "KEEPTTL"]))


def test_set_with_options_that_clash_or_repeat(both):
    options = ["NX", "XX", "GET", "KEEPTTL", "EX 900", "PX 800000", "IFEQ 5", "IFNE 5", "PERSIST"]
    options += ["IFDEQ 0123456789abcdef", "IFDNE 0123456789abcdef", "EX", "IFEQ", "what"]
    both.same(every("SET k 5\nSET k v", options, options))


def test_bad_leases_change_nothing(both):
    both.same(
        "SET k v",
        every(["SET k w NX", "GETEX k", "GETEX no"], ["EX", "PX"], BAD_LEASES),
        every(["SET k w", "MSETEX 1 k w", "INCREX n"], ["EXAT", "PXAT"], [0, -1, "x"]),
        every(["SET k w", "GETEX k"], ["EX", "EXAT"], [INT_MAX // 1000 + 1]),
        every(["SETEX k", "PSETEX k"], BAD_LEASES, "w"),
    )
    both.same_keys()


def test_older_forms_of_set_and_get(both):
    from_every_start(both, "SETNX k v\nSETEX k 900 v\nPSETEX k 900000 v\nGETSET k v\nGETDEL k")
    from_every_start(both, every("GETEX k", [*LEASES, "PERSIST", "KEEPTTL", "EX 5 PERSIST", "NX"]))


def test_comparing_by_value_and_by_digest(both):
    for size in (0, 1, 3, 4, 8, 9, 16, 17, 128, 129, 240, 241, 5000):
        both.same(["SET", "k", "x" * size], "DIGEST k")
    digest = both.same("SET k 5", "DIGEST k").text.decode()
    digests = [digest, digest.upper(), "0" * 16, "z" * 16, "abc", "''", digest + "0"]
    from_every_start(both, every(["DELEX k", "SET k v"], ["IFDEQ", "IFDNE"], digests))
    from_every_start(both, every("DELEX k", ["", "IFEQ 5", "ifeq 6", "IFNE 5", "IFNE 6"]))
    from_every_start(both, every("DELEX k", ["IFEQ", "NX 5", "IFEQ 5 IFEQ 5", "IFEQ 5 x"]))


def test_reads_of_each_type(both):
    both.same(ONE_OF_EACH, every(["GET", "STRLEN", "DIGEST", "GETEX"], KEYS), ["MGET", *KEYS])


def test_keys_and_values_are_bytes(both):
    for text in (b"", b"\0", b"a\r\nb", bytes(range(256)), b"x" * 100_000):
        both.same(["SET", text, text], ["GET", text], ["APPEND", text, text], ["STRLEN", text])
    both.same_keys()


def test_counters(both):
    from_every_start(both, "INCR k\nDECR k\nINCRBY k -7\nDECRBY k -7\nINCRBYFLOAT k 0.5")
    steps = ["INCR k", "DECR k", every(["INCRBY k", "DECRBY k"], [INT_MAX, INT_MIN, 0])]
    for value in [INT_MAX, INT_MIN, -1, 0, *NOT_INTEGERS]:
        both.same(*(f"SET k {value}\n{step}\nGET k" for step in steps))
    both.same(every(["INCRBY n", "DECRBY n"], NOT_INTEGERS), "EXISTS n")


def test_float_counters(both):
    numbers = [0, 1, -1, 0.1, 0.2, 10.5, "5.0e3", "1e17", "-1e-5", "+3", ".5", "5.", "0x10"]
    both.same(every("SET k", numbers, "\nINCRBYFLOAT k", numbers))
    both.same(every("SET k 1\nINCRBYFLOAT k", [*NOT_FLOATS, "inf", "-inf"]), "GET k")
    both.same(every("SET k", [*NOT_FLOATS, "inf"], "\nINCRBYFLOAT k 1"))
    both.same("DEL k", *["INCRBYFLOAT k 0.1"] * 30, f"SET k {INT_MAX}", "INCRBYFLOAT k -1")


def test_bounded_counters(both):
    steps = ["", "BYINT 10", "BYINT -10", "BYFLOAT 1.5", f"BYINT {INT_MAX}"]
    bounds = ["", "UBOUND 6", "LBOUND 0", "LBOUND 7 UBOUND 9", "LBOUND 2 UBOUND 1", "UBOUND 5.5"]
    from_every_start(both, every("INCREX k", steps, bounds, ["", "SATURATE"]))
    from_every_start(both, every("INCREX k", ["", "UBOUND 0"], [*LEASES, "PERSIST"], ["", "ENX"]))
    wrong = ["BYINT", "BYINT x", "BYFLOAT x", "BYFLOAT inf", "BYINT 1 BYFLOAT 1", "LBOUND x", "NX"]
    from_every_start(both, every("INCREX k", [*wrong, "EX 900 PERSIST", "SATURATE SATURATE"]))


def test_ranges(both):
    both.same("SET k lockyard", "SET empty ''")
    both.same(every(["GETRANGE k", "SUBSTR k", "GETRANGE empty", "GETRANGE no"], INDEXES, INDEXES))
    both.same("GETRANGE k x 1", "GETRANGE no 1 x")
    offsets = [0, 1, 9, -1, "x", 2**29, INT_MAX]
    from_every_start(both, every("SETRANGE k", offsets, ["ab", "''"]))
    from_every_start(both, "APPEND k 0\nAPPEND k ''")


def test_many_keys_at_once(both):
    from_every_start(both, every(["MSET", "MSETNX"], ["k 1", "k 1 k 2", "o 1 k 2", "k 1 o"]))
    from_every_start(both, every("MSETEX 2 k 1 p 2", ["", "NX", "XX"], [*LEASES, "KEEPTTL"]))
    both.same(every("MSETEX", [0, -1, "x", 2, 3, INT_MAX], ["a 1", "a 1 b", "a 1 b 2"]))
    both.same(every("MSETEX 1 a 1", ["NX XX", "GET", "EX", "EX 900 KEEPTTL", "IFEQ 1", "PERSIST"]))
    both.same_keys()


def test_longest_common_subsequence(both):
    both.same("MSET a 'the lease of the lock' b 'release that clock'", "RPUSH list x")
    options = ["", "LEN", "IDX", "IDX WITHMATCHLEN", "IDX MINMATCHLEN 3", "IDX MINMATCHLEN -1"]
    options += ["LEN IDX", "MINMATCHLEN", "MINMATCHLEN x", "what"]
    both.same(every("LCS", ["a b", "b a", "a a", "a no", "no no", "a list"], options))
