from rig.samples import INT_MAX, INT_MIN, NOT_FLOATS, ONE_OF_EACH
from rig.wire import every

NUMBERS = """
    RPUSH l 3 10 -1.5 2 inf 1e1
    SADD s 3 10 2
    ZADD z 1 3 2 10 3 2
    MSET w_3 1 w_10 -4 w_2 1.5 w_2-> 7
    HSET h_3 f 9
    HSET h_2 f 8
"""
KEYS = ["l", "s", "z", "missing"]


def test_orders_and_pages(both):
    orders = ["", "ALPHA", "BY w_*", "BY h_*->f", "BY no", "BY no BY w_*", "BY w_*->"]
    pages = ["", "LIMIT 1 2", "LIMIT -1 -1", "LIMIT 9 1", "LIMIT 0 0", f"LIMIT {INT_MIN} {INT_MAX}"]
    both.same(NUMBERS, every(["SORT", "SORT_RO"], KEYS, orders, ["", "DESC", "desc asc"], pages))
    both.same(every("SORT", ["s", "z"], "BY w_* ALPHA", ["", "DESC"]))


def test_getting_and_storing(both):
    gets = ["", "GET '#'", "GET w_* GET h_*->f GET '#'", "GET no", "GET h_*", "GET w_*->f"]
    both.same(NUMBERS, every("SORT", KEYS, gets))
    both.same(every("SORT", KEYS, ["", "BY no DESC"], gets, "STORE out\nLRANGE out 0 -1"))
    both.same(["EVAL", "return redis.call('sort', 's', 'by', 'no')", 0], "SORT l STORE l")
    both.same_keys()


def test_errors(both):
    options = ["", "ALPHA", "what", "BY", "GET", "STORE", "LIMIT 1", "LIMIT x 1", "ALPHA STORE out"]
    both.same(ONE_OF_EACH, every(["SORT", "SORT_RO"], ["list", "string", "hash"], options))
    both.same(every("DEL l\nRPUSH l 1", [*NOT_FLOATS, "1e999", "0x10"], "\nSORT l"))
