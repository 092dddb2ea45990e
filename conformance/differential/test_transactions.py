import pytest
from rig.checks import each, greeting
from rig.samples import ONE_OF_EACH
from rig.servers import wait_until


def test_queue_run_and_discard(pair, both):
    both.same("EXEC", "DISCARD", "UNWATCH", "MULTI", "EXEC", "MULTI", "SET k 1", "INCR k")
    pair.connect().same("GET k")
    both.same("EXEC", "MULTI", "DEL k", "DISCARD", "GET k", "EXEC")


def test_an_error_while_running_stops_nothing(both):
    both.same(ONE_OF_EACH, "MULTI", "INCR list", "SET k v EX 0", "SET k v", "MSET a 1 b", "EXEC")
    both.same_keys()


@pytest.mark.parametrize(
    "command",
    [
        *["GET", "NOPE a", "CLIENT NOPE", "CONFIG GET", "MULTI", "WATCH k", "WATCH", "UNWATCH"],
        *[
            "EXEC now",
            "DISCARD now",
            "RESET",
            "SELECT 2",
            "SELECT 99",
            "PING",
            "ECHO x",
            "WAIT 1 0",
        ],
        *["FLUSHALL", "SCRIPT FLUSH", "EVAL 'return 1' 0", "EVAL 'error()' 0", "SHUTDOWN NOSAVE"],
        *["CLIENT SETNAME n", "CONFIG GET maxmemory", "MONITOR", "AUTH x", "QUIT", "SWAPDB 0 1"],
    ],
)
def test_a_command_inside_multi(both, command):
    both.same_stream("MULTI", "SET before 1", command, "SET after 1", "EXEC", "MGET before after")


def test_switching_protocol_inside_multi(both):
    both.same(
        "MULTI", "GET k", "HELLO 3", "GET k", "HELLO 2", "GET k", "EXEC", by=each(*[greeting] * 5)
    )


@pytest.mark.parametrize(
    "between",
    ["PING", "UNWATCH", "EXEC", "DISCARD", "MULTI\nDISCARD", "MULTI\nEXEC", "RESET", "SELECT 1"],
)
def test_what_ends_a_watch(pair, both, between):
    both.same("WATCH k k other", between)
    pair.connect().same("SET k theirs")
    both.same("MULTI", "SET k mine", "EXEC", "GET k", "MULTI", "GET k", "EXEC")


def test_what_breaks_a_watch(both):
    for change in ["SET k v", "SET k v\nDEL k", "FLUSHALL", "SELECT 1\nSET k v\nSELECT 0", "DEL k"]:
        both.same("FLUSHALL", "WATCH k", change, "MULTI", "PING", "EXEC")
    both.same("WATCH k", "SET k v", "MULTI", "NOPE", "EXEC")
    both.same("WATCH k", "EVAL \"redis.call('del', 'k')\" 0", "MULTI", "EXEC")


def test_the_end_of_a_lease_breaks_a_watch(both):
    for side in both.sides:
        # On a slow machine the lease may end before the watch begins.
        wait_until(
            lambda side=side: side.ask("UNWATCH", "SET k v PX 30", "WATCH k", "GET k").text == b"v",
            "a leased key is watched",
        )
    wait_until(lambda: all(s.ask("DBSIZE").text == b"0" for s in both.sides), "the lease ends")
    assert not both.same("MULTI", "PING", "EXEC").items
