import os

import pytest
import redis
from redis.exceptions import LockNotOwnedError


@pytest.fixture
def client(request):
    with redis.from_url(os.environ["REDIS_URL"], socket_timeout=30) as client:
        client.execute_command("YARD.RESET", request.node.nodeid)
        client.execute_command("YARD.CLOCK", "FREEZE")
        yield client
        client.execute_command("YARD.AUDIT", "CHECK")


def invoice_lock(client):
    """The code under test."""
    return client.lock("lock:invoice", timeout=3, blocking=False)


def test_a_slow_holder_cannot_release_its_successor(client):
    client.execute_command("YARD.AUDIT", "EXPECT", "lease-overrun")
    client.execute_command("YARD.AUDIT", "EXPECT", "double-hold")
    slow, successor = invoice_lock(client), invoice_lock(client)
    assert slow.acquire()
    client.execute_command("YARD.CLOCK", "ADVANCE", 2999)
    assert not successor.acquire()
    client.execute_command("YARD.CLOCK", "ADVANCE", 1)
    assert successor.acquire()

    with pytest.raises(LockNotOwnedError):
        slow.release()
    successor.release()


def test_no_work_is_done_when_the_server_fails(client):
    client.execute_command("YARD.FAULT", "ADD", "BEFORE", "SET", "ERROR", "READONLY replica")
    with pytest.raises(redis.ReadOnlyError), invoice_lock(client):
        pytest.fail("the work ran with no lock")
