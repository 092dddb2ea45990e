"""The classic accidents, on a stopped clock: what each does to broken code and to mended code, and
exactly what the auditor says of it. The failover is in test_sentinel.py."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from stories import NAME

from support.fixtures import PATIENCE_SECONDS

LEASE = 3
YEAR = 365 * 86_400
# No code can keep a holder from outliving its lease. It can only keep that holder from doing harm.
OVERRUN = ("lease-overrun", "double-hold")


@pytest.fixture(autouse=True)
def frozen(yards):
    for yard in yards.values():
        yard.freeze()


@pytest.fixture(params=[False, True], ids=["broken", "mended"])
def mended(request):
    return request.param


class Service:
    """A process with a connection and a token of its own."""

    def __init__(self, client, token=None):
        self.client = client
        self.token = token or uuid4().hex.encode()

    def acquire(self):
        return bool(self.client.set(NAME, self.token, nx=True, ex=LEASE))

    def release(self):
        return self.client.delex(NAME, ifeq=self.token) == 1

    def holds(self):
        return self.client.get(NAME) == self.token


def test_a_holder_dies_between_setnx_and_expire(connect, yard, mended):
    yard.expect("leaked-lock" if mended else "no-expiry")
    doomed, heir = Service(*connect()), Service(*connect())
    if mended:
        assert doomed.acquire()
    else:
        yard.send("YARD.FAULT", "ADD", "BEFORE", "EXPIRE", "DISCONNECT")
        assert doomed.client.setnx(NAME, doomed.token)
        with pytest.raises(redis.ConnectionError):
            doomed.client.expire(NAME, LEASE)
    yard.advance(YEAR)
    assert heir.acquire() == mended
    assert heir.release() == mended


def test_a_lease_ends_between_the_check_and_the_delete(connect, yard, mended):
    yard.expect(*OVERRUN, *([] if mended else ["racy-release", "stolen-release"]))
    slow, heir = Service(*connect()), Service(*connect())
    delete = "DELEX" if mended else "DEL"
    yard.send("YARD.FAULT", "ADD", "BEFORE", delete, "EXPIRE")
    hold = yard.send("YARD.FAULT", "ADD", "BEFORE", delete, "HOLD")
    assert slow.acquire()
    with ThreadPoolExecutor() as pool:
        racy_release = lambda: slow.holds() and slow.client.delete(NAME)  # noqa: E731
        deleted = pool.submit(slow.release if mended else racy_release)
        assert yard.send("YARD.FAULT", "WAIT", hold, PATIENCE_SECONDS * 500)
        assert heir.acquire()
        yard.send("YARD.FAULT", "RESUME", hold)
        assert deleted.result() != mended
    assert heir.holds() == mended
    assert heir.release() == mended


def test_three_services_work_for_seven_seconds_on_a_lease_of_three(connect, yard, mended):
    yard.expect(*OVERRUN, *([] if mended else ["shared-token", "blind-release", "stolen-release"]))
    services = [Service(*connect(), None if mended else b"111") for _ in range(3)]

    def release(service):
        return service.release() if mended else service.client.delete(NAME) == 1

    for service, pause in zip(services, [LEASE, LEASE, 1], strict=True):
        assert service.acquire()
        yard.advance(pause)
    # Only the third has the lock now, and only its release should free it.
    assert [release(service) for service in services] == [not mended, False, mended]


def test_a_retry_after_a_lost_reply_finds_its_own_lock_in_the_way(connect, yard, mended):
    if not mended:
        yard.expect("leaked-lock")
    service, rival = Service(*connect(retry=Retry(NoBackoff(), 1))), Service(*connect())
    yard.send("YARD.FAULT", "ADD", "AFTER", "SET", "DISCONNECT")
    if mended:
        found = service.client.set(NAME, service.token, nx=True, get=True, ex=LEASE)
        assert found == service.token
        assert service.release()
    else:
        assert not service.acquire()
        assert not rival.acquire()
        yard.advance(LEASE)
    assert rival.acquire()
    assert rival.release()


class Redlock:
    def __init__(self, nodes):
        token = uuid4().hex.encode()
        self.nodes = [Service(node, token) for node in nodes]

    def on_a_majority(self, act):
        done = 0
        for node in self.nodes:
            with suppress(redis.ConnectionError):
                done += act(node)
        return done > len(self.nodes) // 2

    def acquire(self):
        granted = self.on_a_majority(Service.acquire)
        if not granted:
            self.release()
        return granted

    def release(self):
        return self.on_a_majority(Service.release)


class TestRedlock:
    @pytest.fixture
    def yard(self, yards):
        return yards["REDLOCK_CONTROL"]

    @pytest.fixture
    def rival(self, connect):
        return Redlock(connect("REDLOCK_NODES"))

    @pytest.fixture
    def holder(self, connect, yard, rival):
        """It has the lock on nodes 0 to 2 alone, and the other two are free."""
        holder = Redlock(connect("REDLOCK_NODES"))
        for node in (3, 4):
            yard.send("YARD.NODE", "KILL", node)
        assert holder.acquire()
        for node in (3, 4):
            yard.send("YARD.NODE", "START", node)
        assert not rival.acquire()
        return holder

    def test_it_is_refused_with_three_nodes_killed(self, yard, holder, rival):
        assert holder.release()
        for node in (2, 3, 4):
            yard.send("YARD.NODE", "KILL", node)
        assert not rival.acquire()

    def test_a_node_restarts_empty(self, yard, holder, rival, mended):
        yard.send("YARD.NODE", "KILL", 2)
        # The mend is to keep the node out until every lease that it forgot has ended.
        if not mended:
            yard.expect("double-hold")
            yard.send("YARD.NODE", "START", 2)
        assert rival.acquire() != mended
        rival.release()
        holder.release()

    def test_a_nodes_clock_jumps(self, yard, client, holder, rival, mended):
        # No lease is safe from a clock. The mend is a fence, which the store checks.
        def write(fence, text):
            check = "redis.call('get', 'fence') == ARGV[1]" if mended else "true"
            script = f"if {check} then redis.call('set', 'page', ARGV[2]) end"
            client.eval(script, 0, fence, text)

        yard.expect("double-hold")
        old_fence = client.incr("fence")
        yard.send("YARD.CLOCK", "ADVANCE", LEASE * 1000, "NODE", 2)
        assert rival.acquire()
        write(client.incr("fence"), "new")
        write(old_fence, "stale")
        assert client.get("page") == (b"new" if mended else b"stale")
        rival.release()
        holder.release()
