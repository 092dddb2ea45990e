import pytest
from rig.samples import ONE_OF_EACH
from rig.wire import every

# Each blocking command, and a write that serves it.
POPS = {
    "BLPOP other q {}": "RPUSH q a b c",
    "BRPOP other q {}": "RPUSH q a b c",
    "BRPOPLPUSH q out {}": "RPUSH q a b c",
    "BLMOVE q out LEFT RIGHT {}": "RPUSH q a b c",
    "BLMPOP {} 2 other q RIGHT COUNT 2": "RPUSH q a b c",
    "BZPOPMIN other q {}": "ZADD q 1 a 2.5 b 3 c",
    "BZPOPMAX other q {}": "ZADD q 1 a 2.5 b 3 c",
    "BZMPOP {} 2 other q MIN COUNT 2": "ZADD q 1 a 2.5 b 3 c",
}


@pytest.mark.parametrize("pop", POPS, ids=lambda pop: pop.split()[0])
def test_served_at_once_or_later_or_never(pair, both, pop):
    both.same(POPS[pop], pop.format(0), "DEL q", pop.format(0.001))
    both.same(*(pop.format(timeout) for timeout in [-1, "x", "''", "nan", "inf", "1e17"]))
    both.same("MULTI", pop.format(0), "EXEC", "SET q text", pop.format(0), "DEL q")
    both.same(["EVAL", "return redis.call(unpack(ARGV))", 0, *pop.format(0).split()])
    first, second = pair.block(pop.format(0)), pair.block(pop.format(500))
    both.same(POPS[pop])
    first.same_next()
    second.same_next()
    both.same_keys()


def test_wrong_arguments(both):
    both.same(ONE_OF_EACH, "BLMOVE list out UP LEFT 0", "BLMOVE list string LEFT LEFT 0")
    tails = ["0 k LEFT", "2 k MIN", "1 k UP", "1 k MIN COUNT 0", "1 k LEFT COUNT 0", "x k MIN"]
    both.same(every(["BLMPOP", "BZMPOP"], [0, "x"], tails), "BLPOP list string 0", "BLPOP string x")


@pytest.mark.parametrize(
    "write",
    [
        "MULTI\nRPUSH q a\nLPUSH q b\nLLEN q\nEXEC",
        "MULTI\nRPUSH q a\nDEL q\nEXEC\nRPUSH q b",
        "EVAL \"redis.call('rpush', 'q', 'a', 'b') return redis.call('llen', 'q')\" 0",
        "SET q text\nDEL q\nZADD q 1 a\nFLUSHALL\nRPUSH q a",
        "RPUSH from a b\nRENAME from q",
        "RPUSH from a b\nCOPY from q",
        "RPUSH from a b\nLMOVE from q LEFT LEFT",
        "SELECT 1\nRPUSH q a b\nMOVE q 0\nSELECT 0",
        "SELECT 1\nRPUSH q a b\nSWAPDB 0 1\nSELECT 0",
    ],
    ids=["multi", "undone", "script", "other-type", "rename", "copy", "lmove", "move", "swapdb"],
)
def test_whatever_makes_the_list_wakes_the_waiter(pair, both, write):
    waiter = pair.block("BLPOP q 0")
    both.same(write, "LLEN q")
    waiter.same_next()
    both.same_keys()


@pytest.mark.parametrize("store", ["ZUNIONSTORE q 1 z", "ZRANGESTORE q z 0 -1", "ZINCRBY q 1 a"])
def test_whatever_makes_the_sorted_set_wakes_the_waiter(pair, both, store):
    waiter = pair.block("BZPOPMAX q 0")
    both.same("ZADD z 1 a 2 b", store)
    waiter.same_next()
    both.same_keys()


def test_a_move_wakes_the_next_waiter(pair, both):
    waiters = [pair.block(c) for c in ("BLPOP c 0", "BRPOPLPUSH b c 0", "BLMOVE a b LEFT LEFT 0")]
    both.same("RPUSH a baton", "EXISTS a b c")
    for waiter in waiters:
        waiter.same_next()


def test_a_move_to_the_wrong_type_fails_and_loses_nothing(pair, both):
    mover, popper = pair.block("BRPOPLPUSH q out 0"), pair.block("BLPOP q 0")
    both.same("SET out text", "RPUSH q a")
    mover.same_next()
    popper.same_next()
    both.same_keys()


def test_a_waiter_for_another_type_is_passed_over(pair, both):
    pair.block("BZPOPMIN q 0")
    waiter = pair.block("BLPOP q q 0")
    both.same("RPUSH q a b")
    waiter.same_next()
    both.same_keys()


def test_a_waiter_that_left_takes_nothing(pair, both):
    gone, waiter = pair.block("BLPOP q 0"), pair.block("BLPOP q 0")
    gone.close()
    pair.wait_for("blocked_clients", 1)
    both.same("RPUSH q a b")
    waiter.same_next()
    both.same_keys()


def test_a_pipeline_goes_on_after_the_wait(pair, both):
    waiter = pair.block("BLPOP q 0\nLLEN q\nSET done 1")
    both.same("EXISTS done", "RPUSH q a b")
    waiter.same_next(3)


@pytest.mark.parametrize("how", ["", "TIMEOUT", "error"])
def test_unblock(pair, both, how):
    waiter = pair.connect()
    ids = waiter.ids()
    both.same_by_side(lambda side: f"CLIENT UNBLOCK {ids[side]} {how}")
    waiter.send("BLPOP q 0")
    pair.wait_for("blocked_clients", 1)
    both.same_by_side(lambda side: f"CLIENT UNBLOCK {ids[side]} {how}")
    waiter.same_next()
    both.same(every("CLIENT UNBLOCK", ["x", "999999", "999999 HOW", "1 ERROR x"]))
