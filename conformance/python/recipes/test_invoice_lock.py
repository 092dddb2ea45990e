import pytest
import redis
from redis.exceptions import LockNotOwnedError


def invoice_lock(url):
    """The code under test."""
    return redis.from_url(url).lock("lock:invoice", timeout=3, blocking=False)


def test_a_slow_holder_cannot_release_its_successor(yard):
    yard.expect("lease-overrun", "double-hold")
    yard.freeze()
    slow, successor = invoice_lock(yard.url), invoice_lock(yard.url)
    assert slow.acquire()
    yard.advance(2.999)
    assert not successor.acquire()
    yard.advance(0.001)
    assert successor.acquire()

    with pytest.raises(LockNotOwnedError):
        slow.release()
    successor.release()


def test_no_work_is_done_when_the_server_fails(yard):
    yard.before("SET", key="lock:*").error("READONLY replica")
    with pytest.raises(redis.ReadOnlyError), invoice_lock(yard.url):
        pytest.fail("the work ran with no lock")
