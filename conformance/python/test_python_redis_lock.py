from concurrent.futures import ThreadPoolExecutor

import pytest
import redis_lock
from stories import LONG_LEASE, NAME, LockStories

from support.fixtures import PATIENCE_SECONDS, eventually


class TestLock(LockStories):
    key = f"lock:{NAME}"
    not_owned = redis_lock.NotAcquired

    def new_lock(self, client, lease):
        return redis_lock.Lock(client, NAME, expire=lease)

    def test_a_release_wakes_the_waiter(self, client):
        def wait_for_the_lock():
            # It blocks for a whole lease, so only the holder's signal can end the wait in time.
            with self.new_lock(client, LONG_LEASE) as waiter:
                return waiter.get_owner_id() == waiter.id

        holder = self.acquire(client)
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(wait_for_the_lock)
            eventually(lambda: client.info("clients")["blocked_clients"] == 1)
            holder.release()
            assert waiting.result(PATIENCE_SECONDS / 2)

    def test_auto_renewal_sets_the_lease_again(self, client, yard):
        yard.freeze()
        lease = 3
        with redis_lock.Lock(client, NAME, expire=lease, auto_renewal=True) as holder:
            # Stretched like this, the lease is safe however late the renewing thread runs.
            holder.extend(LONG_LEASE)
            eventually(lambda: 0 < client.ttl(self.key) <= lease)

    def test_re_entry_is_refused(self, client):
        with self.new_lock(client, LONG_LEASE) as holder, pytest.raises(redis_lock.AlreadyAcquired):
            holder.acquire()

    def test_reset_all_frees_an_abandoned_lock(self, client, yard):
        yard.expect("blind-release")
        self.acquire(client)
        redis_lock.reset_all(client)
        assert not client.exists(self.key)
