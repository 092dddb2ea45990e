import os
from concurrent.futures import ThreadPoolExecutor

import redis

client = redis.from_url(os.environ["REDIS_URL"])


def sell():
    """The code under test. It unlocks one line too early."""
    with client.lock("lock:stock:7", timeout=10):
        left = int(client.get("stock:7"))
    client.set("stock:7", left - 1)


def test_two_sales_at_once_lose_one(yard):
    yard.expect("unguarded-write", "lost-update")
    client.set("stock:7", 10)
    with ThreadPoolExecutor() as pool, yard.before("SET", key="stock:7").pause() as paused:
        pool.submit(sell)
        paused.wait()
        sell()
    assert client.get("stock:7") == b"9"
