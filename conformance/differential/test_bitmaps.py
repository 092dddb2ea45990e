import random

from rig.samples import INDEXES, INT_MAX, INT_MIN, LATER_MS, NOT_INTEGERS, ONE_OF_EACH
from rig.wire import every

TARGETS = ["string", "missing", "list"]
OPERATORS = ["AND", "OR", "XOR", "NOT", "DIFF", "diff1", "ANDOR", "ONE", "what"]


def test_single_bits(both):
    both.same(ONE_OF_EACH, f"PEXPIREAT string {LATER_MS}")
    offsets = [0, 2, 7, 8, 1000, -1, 2**32, "'#1'", *NOT_INTEGERS]
    both.same(every("GETBIT", TARGETS, [*offsets, 2**32 - 1]))
    both.same(every("SETBIT", TARGETS, offsets, [1, 0, 1, 2, -1, "x"]))
    both.same_keys()


def test_counting_and_finding(both):
    values = {"mixed": b"\0\xff\xf0\x01", "ones": b"\xff" * 20, "zeros": b"\0" * 20, "empty": b""}
    both.same(ONE_OF_EACH, *(["SET", key, value] for key, value in values.items()))
    keys, ends = [*values, "missing", "list"], [*INDEXES[1:], -200, 9, 21, 155]
    for command in (every("BITCOUNT", keys), every("BITPOS", keys, [0, 1])):
        heads = command.split("\n")
        both.same(command, every(heads, ends), every(heads, ends, ends, ["", "BIT", "byte"]))
        both.same(every(heads, ["x", "0 x", "x 0 y", "0 x y", "0 0 y", "0 0 BIT BIT"]))
    both.same(every("BITPOS mixed", [2, -1, "x"]))


def test_every_operator(both):
    rng = random.Random(1)
    both.same(ONE_OF_EACH, *(["SET", f"s{size}", rng.randbytes(size)] for size in (0, 3, 70, 99)))
    sources = ["s3", "s0", "no", "no no", "s3 s70", "s99 s70 s3", "no s70", "s70 s99 s70", "s3 set"]
    both.same(every("SET out x EX 900\nBITOP", OPERATORS, "out", sources, "\nGET out\nTTL out"))
    both.same("BITOP NOT list s3", "BITOP XOR s3 s3 s70")
    both.same_keys()


def test_fields_wrap_saturate_and_fail(both):
    widths = ["u1", "u7", "u32", "u63", "i1", "i8", "i33", "i63", "i64"]
    numbers = [0, 1, -1, 127, -129, 2**32, 2**62, -(2**62), INT_MAX]
    modes = ["", "OVERFLOW WRAP", "overflow sat", "OVERFLOW FAIL"]
    both.same(every("BITFIELD b", modes, ["SET", "INCRBY"], widths, [3, "'#2'"], numbers))
    both.same(every("BITFIELD b", modes, ["SET", "INCRBY"], "i64 5", [INT_MIN, INT_MIN, INT_MAX]))
    both.same(every(["BITFIELD", "BITFIELD_RO"], "b GET", widths, [0, 9, "'#1'", 190, 2**32 - 1]))
    both.same_keys()


def test_bad_fields_change_nothing(both):
    tails = ["", "GET", "GET u8", "SET u8 0", "OVERFLOW", "OVERFLOW x", "what u8 0 1", "SET u8 0 x"]
    tails += [f"GET {width} 0" for width in ["u64", "i65", "u0", "I8", "8", "''", "i", "u+8"]]
    tails += [f"GET u8 {offset}" for offset in [-1, "'#-1'", "'#'", 2**32, f"'#{INT_MAX}'"]]
    both.same(ONE_OF_EACH)
    both.same(every(["BITFIELD", "BITFIELD_RO"], TARGETS, ["", "INCRBY u8 0 1"], tails))
    both.same_keys()
