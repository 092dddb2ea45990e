"""A bank with a bug for each mishap. It sends the right commands as long as nothing goes wrong."""

import logging
from uuid import uuid4

from mended import RELEASE, add, client, lock_of, retrying_client, spend
from redis import RedisError
from redis.exceptions import LockNotOwnedError

__all__ = [
    "charge",
    "collect",
    "notify",
    "redeem",
    "repay",
    "settle",
    "spend",
    "top_up",
    "withdraw",
]


def withdraw(account: int) -> None:
    """Does not look at whether it got the lock."""
    lock = lock_of(f"account:{account}")
    lock.acquire()
    try:
        add(f"account:{account}", -1)
    finally:
        if lock.owned():
            lock.release()


def charge(card: int) -> None:
    """Takes an error for a grant."""
    lock = lock_of(f"card:{card}")
    try:
        if not lock.acquire():
            return
    except RedisError:
        logging.exception("could not lock the card")
    try:
        add(f"card:{card}", -1)
    finally:
        lock.release()


def repay(loan: int) -> None:
    """Its client sends the attempt again, which its own token then refuses."""
    with lock_of(f"loan:{loan}", retrying_client):
        add(f"loan:{loan}", -1)


def settle(batch: int) -> None:
    """Only logs that the lock was lost."""
    with lock_of(f"batch:{batch}") as lock:
        left = int(client.get(f"batch:{batch}"))
        try:
            lock.reacquire()
        except LockNotOwnedError:
            logging.exception("could not renew the lock")
        client.set(f"batch:{batch}", left - 1)


def redeem(voucher: int) -> None:
    """Has no finally."""
    lock = lock_of(f"voucher:{voucher}")
    if lock.acquire():
        add(f"voucher:{voucher}", -1)
        lock.release()


RELEASE_DIGEST = client.script_load(RELEASE + " return 0")


def collect(fee: int) -> None:
    """Counts on the server to keep its script."""
    token = uuid4().hex
    if client.set(f"lock:fee:{fee}", token, nx=True, ex=60):
        try:
            add(f"fee:{fee}", -1)
        finally:
            client.evalsha(RELEASE_DIGEST, 1, f"lock:fee:{fee}", token)


def top_up(wallet: int) -> None:
    """Is atomic by itself, but may come between the read and the write of `spend`."""
    client.incrby(f"wallet:{wallet}", 10)


def notify(customer: int, outbox: list[int]) -> None:
    """Does not look at whether it got the lock, and does its work where Redis cannot see it."""
    lock = lock_of(f"customer:{customer}")
    lock.acquire()
    outbox.append(customer)
    if lock.owned():
        lock.release()
