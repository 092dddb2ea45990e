import asyncio

import pytest
import redis.asyncio
from redis.exceptions import LockNotOwnedError
from stories import LONG_LEASE, NAME, ROUNDS, SHORT_LEASE, WORKERS, after_holder_is_killed

from support.fixtures import PATIENCE_SECONDS, url


def run(story):
    async def with_client():
        async with redis.asyncio.from_url(url()) as client:
            await asyncio.wait_for(story(client), PATIENCE_SECONDS)

    asyncio.run(with_client())


def new_lock(client, lease=LONG_LEASE):
    return client.lock(NAME, timeout=lease, sleep=0.005)


def test_contending_tasks_lose_no_increment():
    async def work(client):
        for _ in range(ROUNDS):
            async with new_lock(client):
                count = int(await client.get("counter") or 0)
                await client.set("counter", count + 1)

    async def story(client):
        await asyncio.gather(*(work(client) for _ in range(WORKERS)))
        assert int(await client.get("counter")) == WORKERS * ROUNDS

    run(story)


def test_a_killed_holders_lock_is_free_when_its_lease_ends(yard):
    async def inherit(client):
        async with new_lock(client) as heir:
            assert await heir.owned()

    with after_holder_is_killed(yard, lambda: run(lambda c: new_lock(c, SHORT_LEASE).acquire())):
        run(inherit)


def test_a_stranger_can_neither_take_nor_release_a_held_lock():
    async def story(client):
        stranger = new_lock(client)
        async with new_lock(client) as holder:
            assert not await stranger.acquire(blocking=False)
            with pytest.raises(LockNotOwnedError):
                await stranger.do_release(b"stranger")
            assert await holder.owned()
        assert not await stranger.locked()

    run(story)


def test_renewal_moves_the_end_of_the_lease():
    async def story(client):
        async with new_lock(client) as holder:
            await holder.extend(LONG_LEASE)
            assert await client.ttl(NAME) > LONG_LEASE

    run(story)
