from stories import LONG_LEASE, NAME, ClusterStories


class TestThreeNodes(ClusterStories):
    variable = "CLUSTER3_NODES"

    def test_locks_are_spread_over_every_node(self, client, connect):
        locks = [client.lock(f"{NAME}:{number}", timeout=LONG_LEASE) for number in range(12)]
        assert all(lock.acquire(blocking=False) for lock in locks)
        nodes = connect(self.variable)
        assert [node.dbsize() > 0 for node in nodes] == [True] * 3
        for lock in locks:
            lock.release()
        assert [node.dbsize() for node in nodes] == [0] * 3
