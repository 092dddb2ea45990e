import pytest
import redis


def meet(shared, step, me, other):
    """Keeps the two tests in step, to prove that they overlap. Yours need nothing like it."""
    shared.rpush(f"{step}:{me}", 1)
    assert shared.blpop(f"{step}:{other}", 60), "run with -n 2"


def test_this_one_moves_the_clock_and_breaks_set(client, shared):
    meet(shared, "lock taken", "rough", "calm")
    client.execute_command("YARD.CLOCK", "ADVANCE", 3_600_000)
    client.execute_command("YARD.FAULT", "ADD", "BEFORE", "SET", "ERROR", "broken", "TIMES", 0)
    with pytest.raises(redis.ResponseError, match="broken"):
        client.lock("lock:invoice", timeout=3).acquire()
    meet(shared, "harm done", "rough", "calm")
    meet(shared, "checked", "rough", "calm")


def test_that_one_feels_neither(client, shared):
    with client.lock("lock:invoice", timeout=3):
        meet(shared, "lock taken", "calm", "rough")
        meet(shared, "harm done", "calm", "rough")
        assert client.pttl("lock:invoice") == 3000
        assert client.set("invoice", "sent")
        meet(shared, "checked", "calm", "rough")
