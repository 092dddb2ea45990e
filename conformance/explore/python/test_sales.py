"""A sale under each library's lock, taken as its manual shows."""

import asyncio
import os

import pottery
import redis
import redis.asyncio
import redis_lock

URL = os.environ["REDIS_URL"]
client = redis.from_url(URL)


def sell(item, renew):
    left = int(client.get(f"stock:{item}") or 5)
    renew()
    client.set(f"stock:{item}", left - 1)


def sell_with_redis_py(item, through):
    with through.lock(f"lock:stock:{item}", timeout=60, blocking_timeout=0.5) as lock:
        sell(item, lock.reacquire)


async def sell_with_asyncio(item):
    async with redis.asyncio.from_url(URL) as through:
        async with through.lock(f"lock:stock:{item}", timeout=60, blocking_timeout=0.5) as lock:
            left = int(await through.get(f"stock:{item}") or 5)
            await lock.reacquire()
            await through.set(f"stock:{item}", left - 1)


def sell_with_python_redis_lock(item):
    lock = redis_lock.Lock(client, f"stock:{item}", expire=60)
    if not lock.acquire(timeout=1):
        raise TimeoutError(item)
    try:
        sell(item, lock.extend)
    finally:
        lock.release()


def sell_with_pottery(item):
    with pottery.Redlock(
        key=f"stock:{item}", masters={client}, auto_release_time=60, context_manager_timeout=0.5
    ) as lock:
        sell(item, lock.extend)


def assert_sold(item):
    assert client.get(f"stock:{item}") == b"4"


def test_redis_py_from_a_url():
    sell_with_redis_py("url", client)
    assert_sold("url")


def test_redis_py_from_a_host():
    sell_with_redis_py("host", redis.Redis(os.environ["REDIS_HOST"], int(os.environ["REDIS_PORT"])))
    assert_sold("host")


def test_redis_py_asyncio():
    asyncio.run(sell_with_asyncio("asyncio"))
    assert_sold("asyncio")


def test_python_redis_lock():
    sell_with_python_redis_lock("blpop")
    assert_sold("blpop")


def test_pottery():
    sell_with_pottery("pottery")
    assert_sold("pottery")
