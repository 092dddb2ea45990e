"""Inputs that many cases share."""

# One key of each type, named for it.
ONE_OF_EACH = """
    SET string 10
    HSET hash a 1 b two
    RPUSH list a b c
    SADD set a b c
    ZADD zset 1 a 2 b 3 c
"""
KEYS = ["string", "hash", "list", "set", "zset", "missing"]

# The year 2100, so that absolute leases compare exactly and never end.
LATER_S = 4_102_444_800
LATER_MS = LATER_S * 1000

INT_MAX = 2**63 - 1
INT_MIN = -(2**63)
NOT_INTEGERS = ["''", "x", "1.5", "+5", "05", "-0", "' 1'", "'1 '", "1e3", INT_MAX + 1, INT_MIN - 1]
NOT_FLOATS = ["''", "x", "nan", "' 1'", "'1 '", "1,5", "1e", "--1", "."]
INDEXES = [INT_MIN, -100, -3, -1, 0, 1, 2, 100, INT_MAX]
