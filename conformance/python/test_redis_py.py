import redis
from stories import LONG_LEASE, NAME, ClusterStories, RedisPyStories

from support.fixtures import url


class TestStandalone(RedisPyStories):
    def test_only_the_holder_owns_the_lock(self, client):
        rival = self.new_lock(client, LONG_LEASE)
        with self.new_lock(client, LONG_LEASE) as holder:
            assert holder.owned()
            assert rival.locked()
            assert not rival.owned()
        assert not rival.locked()

    def test_reacquire_starts_the_lease_again_over_resp2(self):
        with redis.from_url(url(), protocol=2) as client, self.new_lock(client, LONG_LEASE) as lock:
            lock.extend(LONG_LEASE)
            assert client.ttl(NAME) > LONG_LEASE
            lock.reacquire()
            assert 0 < client.ttl(NAME) <= LONG_LEASE


class TestCluster(ClusterStories):
    variable = "CLUSTER_ADDRESS"
