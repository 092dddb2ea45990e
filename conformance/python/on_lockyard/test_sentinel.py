import os

import pytest
from redis.sentinel import Sentinel
from stories import LONG_LEASE, NAME

from support.fixtures import PATIENCE_SECONDS

MASTER = os.environ["SENTINEL_MASTER"]


@pytest.fixture
def yard(yards):
    return yards["SENTINEL_CONTROL"]


@pytest.fixture
def sentinel():
    addresses = (address.split(":") for address in os.environ["SENTINEL_ADDRESSES"].split(","))
    return Sentinel(
        [(host, int(port)) for host, port in addresses],
        min_other_sentinels=2,
        socket_timeout=PATIENCE_SECONDS,
        socket_connect_timeout=PATIENCE_SECONDS,
    )


def new_lock(sentinel):
    return sentinel.master_for(MASTER).lock(NAME, timeout=LONG_LEASE, blocking=False)


def test_a_replicated_lock_outlives_its_master(sentinel, yard):
    holder, rival = new_lock(sentinel), new_lock(sentinel)
    assert holder.acquire()
    assert not rival.acquire()
    old_master = sentinel.discover_master(MASTER)
    yard.send("YARD.NODE", "FAILOVER", 0)
    assert sentinel.discover_master(MASTER) != old_master
    assert not rival.acquire()
    holder.release()
    assert rival.acquire()
    rival.release()


@pytest.mark.parametrize("mended", [False, True], ids=["broken", "mended"])
def test_a_master_fails_over_before_its_replica_has_the_lock(sentinel, yard, mended):
    def take(lock):
        assert lock.acquire()
        if mended and lock.redis.wait(1, 1) == 0:
            lock.release()
            return False
        return True

    if not mended:
        yard.expect("double-hold")
    first, second = new_lock(sentinel), new_lock(sentinel)
    yard.send("YARD.NODE", "LAG", 0)
    assert take(first) != mended
    yard.send("YARD.NODE", "FAILOVER", 0)
    assert take(second)
    second.release()
