"""The `yard` fixture."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

import application
from lockyard import LockyardError


def connect(node, **options):
    return redis.from_url(node.url, retry=Retry(NoBackoff(), 0), **options)


def test_the_clock_is_exact_when_frozen(yard, client):
    yard.freeze()
    client.set("session", 1, px=3000)
    yard.advance(2.999)
    assert client.pttl("session") == 1
    yard.advance(timedelta(milliseconds=1))
    assert not client.exists("session")


def test_one_lease_is_ended(yard, client):
    with connect(yard, db=3) as third:
        third.set("session", 1, ex=60)
        assert not yard.expire("session")
        assert yard.expire(b"session", db=3)
        assert not third.exists("session")
    client.hset("cart", mapping={"a": 1, "b": 2})
    client.hexpire("cart", 60, "a", "b")
    assert yard.expire("cart", field="a")
    assert client.hkeys("cart") == [b"b"]


def test_a_fault_hits_only_what_it_names(yard, client):
    fault = yard.before("SET", key="b*", skip=1, times=2).error("READONLY replica")
    assert client.set("a", 1) and client.set("b", 1)
    for _ in range(2):
        with pytest.raises(redis.ReadOnlyError):
            client.set("b", 2)
    assert client.set("b", 3)
    assert fault.hits == 2


def test_a_reply_is_lost(yard, client):
    with yard.after("INCRBY").disconnect(), pytest.raises(redis.ConnectionError):
        connect(yard).incr("visits")
    assert client.get("visits") == b"1"


def test_a_request_meets_a_later_time(yard, client):
    yard.freeze()
    client.set("session", 1, ex=60)
    yard.before("TTL").advance(20)
    yard.before("TTL").delay(0.001)
    yard.before("GET").expire()
    assert client.ttl("session") == 40
    assert client.get("session") is None


def test_a_request_is_paused_until_the_block_ends(yard, client):
    with ThreadPoolExecutor() as pool, yard.before("SET", key="stock").pause() as paused:
        pool.submit(application.write, client)
        paused.wait()
        assert client.get("stock") is None
    assert client.get("stock") == b"1"


def test_a_wait_for_nothing_names_the_rule(yard, client):
    fault = yard.before("GET").pause()
    with pytest.raises(TimeoutError, match="BEFORE GET HOLD"):
        fault.wait(0.001)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(client.get, "stock")
        fault.wait()
        fault.resume()
        assert read.result() is None


def test_nodes_fail_one_at_a_time(yard, client):
    _, second, third = yard.nodes
    connect(second).set("a", 1)
    second.kill()
    with pytest.raises(redis.ConnectionError):
        connect(second).ping()
    second.start()
    assert connect(second).get("a") is None
    third.lag()
    connect(third).set("a", 1)
    third.failover()
    assert connect(third).get("a") is None


def test_a_mistake_is_the_server_s_error(yard):
    with pytest.raises(LockyardError, match="no-such-rule"):
        yard.expect("no-such-rule")
