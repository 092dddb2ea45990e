from pottery import Redlock, ReleaseUnlockedLock
from stories import LONG_LEASE, NAME, LockStories


class TestRedlock(LockStories):
    key = f"redlock:{NAME}"
    not_owned = ReleaseUnlockedLock

    def new_lock(self, client, lease):
        return Redlock(
            key=NAME, masters={client}, auto_release_time=lease, raise_on_redis_errors=True
        )

    def test_locked_tells_only_the_holder_its_time_left(self, client):
        rival = self.new_lock(client, LONG_LEASE)
        with self.new_lock(client, LONG_LEASE) as holder:
            assert not rival.acquire(blocking=False)
            assert 0 < holder.locked() <= LONG_LEASE
            assert rival.locked() == 0
