"""Stands for the user's code outside the tests."""

import redis


def read(client):
    return client.get("stock")


def write(client):
    client.set("stock", 1)


def read_and_write(client):
    read(client)
    write(client)


def work_under(lock):
    with lock:
        pass


def try_once(lock):
    lock.acquire(blocking=False)
    lock.release()


def run_pipeline(client, transaction):
    return client.pipeline(transaction).set("a", b"*1\r\n$4\r\nPING\r\n" * 9000).get("b").execute()


async def work_under_async(lock):
    async with lock:
        pass


async def read_async(client):
    return await client.get("stock")


def add_to_cache(cache):
    cache.add("greeting", "hello", 10)


def execute_command(client):
    """A command bus's, and not a client's."""
    return read(client)


class CountingRedis(redis.Redis):
    sent = 0

    def execute_command(self, *words, **options):
        self.sent += 1
        return super().execute_command(*words, **options)
