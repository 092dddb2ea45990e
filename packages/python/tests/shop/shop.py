import os

import redis

client = redis.from_url(os.environ["REDIS_URL"])


def sell(sku):
    with client.lock(f"lock:stock:{sku}", timeout=10, sleep=0.001):
        left = int(client.get(f"stock:{sku}"))
    client.set(f"stock:{sku}", left - 1)


def restock(sku, amount):
    with client.lock(f"lock:stock:{sku}", timeout=10, sleep=0.001):
        had = int(client.get(f"stock:{sku}") or 0)
        client.set(f"stock:{sku}", had + amount)
