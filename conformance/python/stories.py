"""What every lock library must show."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from redis import RedisCluster
from redis.exceptions import LockNotOwnedError

from support.fixtures import PATIENCE_SECONDS, eventually, url
from support.yard import ON_LOCKYARD

NAME = "job-lock"
# In seconds. Only a holder that is about to be killed takes a lease that can run out.
LONG_LEASE = 600
# The killed holder's lease is waited out for a second. Where the clock can skip the rest it is
# longer, so that no stall of the machine ends it before the kill and changes what the auditor sees.
WAITED = 1
SHORT_LEASE = 20 if ON_LOCKYARD else WAITED
WORKERS = 6
ROUNDS = 10


@contextmanager
def after_holder_is_killed(yard, take_lock):
    """Kills a process that has called `take_lock`. The block must wait out its short lease."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def hold():
        began = time.time()
        take_lock()
        sender.send(began)
        time.sleep(PATIENCE_SECONDS)

    yard.expect("leaked-lock")
    holder = context.Process(target=hold)
    holder.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE_SECONDS), "the holder never got the lock"
        began = receiver.recv()
    finally:
        holder.kill()
        holder.join()
    yard.advance(SHORT_LEASE - WAITED)
    yield
    assert time.time() >= began + WAITED, "the lease was cut short"


class LockStories:
    """A subclass says how to drive its library, and inherits the tests."""

    # Where the library keeps the lock called NAME.
    key = NAME
    # What it raises when the server refuses a release.
    not_owned = None

    def new_lock(self, client, lease):
        raise NotImplementedError

    def acquire_within_a_second(self, lock):
        return lock.acquire(timeout=1)

    def release_as_stranger(self, lock):
        lock.release()

    def renew(self, lock):
        lock.extend()

    def acquire(self, client, lease=LONG_LEASE):
        lock = self.new_lock(client, lease)
        eventually(lambda: self.acquire_within_a_second(lock))
        return lock

    def test_contending_workers_lose_no_increment(self, client):
        def work():
            for _ in range(ROUNDS):
                lock = self.acquire(client)
                count = int(client.get("counter") or 0)
                time.sleep(0.001)
                client.set("counter", count + 1)
                lock.release()

        with ThreadPoolExecutor(WORKERS) as pool:
            for worker in [pool.submit(work) for _ in range(WORKERS)]:
                worker.result()
        assert int(client.get("counter")) == WORKERS * ROUNDS

    def test_a_killed_holders_lock_is_free_when_its_lease_ends(self, client, yard):
        with after_holder_is_killed(yard, lambda: self.acquire(client, SHORT_LEASE)):
            heir = self.acquire(client)
        heir.release()

    def test_a_stranger_can_neither_take_nor_release_a_held_lock(self, client):
        holder = self.acquire(client)
        token = client.get(self.key)
        stranger = self.new_lock(client, LONG_LEASE)
        assert not stranger.acquire(blocking=False)
        with pytest.raises(self.not_owned):
            self.release_as_stranger(stranger)
        assert client.get(self.key) == token
        holder.release()
        assert not client.exists(self.key)

    def test_renewal_moves_the_end_of_the_lease(self, client):
        holder = self.acquire(client)
        deadline = client.pexpiretime(self.key)
        time.sleep(0.01)
        self.renew(holder)
        assert client.pexpiretime(self.key) > deadline > 0
        holder.release()


class RedisPyStories(LockStories):
    not_owned = LockNotOwnedError

    def new_lock(self, client, lease):
        return client.lock(NAME, timeout=lease, sleep=0.005)

    def acquire_within_a_second(self, lock):
        return lock.acquire(blocking_timeout=1)

    def release_as_stranger(self, lock):
        # `release` would refuse without asking the server.
        lock.do_release(b"stranger")

    def renew(self, lock):
        lock.extend(5)


class ClusterStories(RedisPyStories):
    # The environment variable that has the cluster's nodes.
    variable = None

    @pytest.fixture
    def client(self):
        with RedisCluster.from_url(url(self.variable)) as client:
            yield client

    @pytest.fixture
    def yard(self, yards):
        return yards[self.variable]
