import pytest
import redis
from stories import LONG_LEASE, NAME, RedisPyStories

from support.fixtures import url


class TestThreeNodes(RedisPyStories):
    @pytest.fixture
    def client(self):
        with redis.RedisCluster.from_url(url("CLUSTER3_NODES")) as client:
            yield client

    @pytest.fixture
    def yard(self, yards):
        return yards["CLUSTER3_NODES"]

    def test_locks_are_spread_over_every_node(self, client, connect):
        locks = [client.lock(f"{NAME}:{number}", timeout=LONG_LEASE) for number in range(12)]
        assert all(lock.acquire(blocking=False) for lock in locks)
        nodes = connect("CLUSTER3_NODES")
        assert [node.dbsize() > 0 for node in nodes] == [True] * 3
        for lock in locks:
            lock.release()
        assert [node.dbsize() for node in nodes] == [0] * 3
