"""A bank on redis-py. Each function is the right form of its namesake in buggy.py."""

import os
from contextlib import suppress
from uuid import uuid4

import redis
from redis.exceptions import LockError, LockNotOwnedError

client = redis.from_url(os.environ["REDIS_URL"])
# Made in this way, a client sends a command again when its connection drops.
retrying_client = redis.Redis(os.environ["REDIS_HOST"], int(os.environ["REDIS_PORT"]))

RELEASE = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"


def lock_of(name: str, through: redis.Redis = client) -> redis.lock.Lock:
    return through.lock(f"lock:{name}", timeout=60, blocking=False)


def add(name: str, amount: int) -> None:
    client.set(name, int(client.get(name)) + amount)


def withdraw(account: int) -> None:
    with lock_of(f"account:{account}"):
        add(f"account:{account}", -1)


def charge(card: int) -> None:
    with lock_of(f"card:{card}"):
        add(f"card:{card}", -1)


def repay(loan: int) -> None:
    lock, token = lock_of(f"loan:{loan}", retrying_client), uuid4().hex
    if not lock.acquire(token=token):
        with suppress(LockNotOwnedError):
            lock.do_release(token)
        raise LockError("the loan is busy")
    try:
        add(f"loan:{loan}", -1)
    finally:
        lock.release()


def settle(batch: int) -> None:
    with lock_of(f"batch:{batch}") as lock:
        left = int(client.get(f"batch:{batch}"))
        lock.reacquire()
        client.set(f"batch:{batch}", left - 1)


def redeem(voucher: int) -> None:
    with lock_of(f"voucher:{voucher}"):
        add(f"voucher:{voucher}", -1)


release = client.register_script(RELEASE)


def collect(fee: int) -> None:
    token = uuid4().hex
    if client.set(f"lock:fee:{fee}", token, nx=True, ex=60):
        try:
            add(f"fee:{fee}", -1)
        finally:
            release([f"lock:fee:{fee}"], [token])


def spend(wallet: int) -> None:
    with lock_of(f"wallet:{wallet}"):
        add(f"wallet:{wallet}", -1)


def top_up(wallet: int) -> None:
    with client.lock(f"lock:wallet:{wallet}", timeout=60, blocking_timeout=1):
        client.incrby(f"wallet:{wallet}", 10)


def notify(customer: int, outbox: list[int]) -> None:
    with lock_of(f"customer:{customer}"):
        outbox.append(customer)
