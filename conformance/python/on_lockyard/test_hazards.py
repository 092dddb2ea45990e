"""The hazards that docs/clients.md names in Python's libraries."""

import os
from uuid import uuid4

import pytest
import redis
import redis_lock
from stories import LONG_LEASE, NAME

from support.fixtures import PATIENCE_SECONDS


def test_redis_py_takes_no_lease_by_default(client, yard):
    yard.expect("no-expiry")
    with client.lock(NAME):
        assert client.ttl(NAME) == -1


def test_python_redis_lock_takes_no_lease_by_default(client, yard):
    yard.expect("no-expiry")
    with redis_lock.Lock(client, NAME):
        assert client.ttl(f"lock:{NAME}") == -1


@pytest.mark.parametrize("mended", [False, True], ids=["broken", "mended"])
def test_redis_py_is_refused_by_its_own_lock_after_a_lost_reply(yard, mended):
    token = uuid4().hex
    host, port = os.environ["REDIS_ADDRESS"].split(":")
    # Built like this, and not from a URL, the client retries by default.
    with redis.Redis(host, int(port), socket_timeout=PATIENCE_SECONDS) as client:
        lock = client.lock(NAME, timeout=LONG_LEASE, blocking=False)
        yard.send("YARD.FAULT", "ADD", "AFTER", "SET", "DISCONNECT")
        assert not lock.acquire(token=token)
        assert lock.locked()
        if mended:
            lock.do_release(token)
        else:
            yard.expect("leaked-lock")
            yard.advance(LONG_LEASE + 1)
        with lock:
            assert lock.owned()
