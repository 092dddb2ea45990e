package redisson;

import contract.ThreeNodeContract;
import harness.RunsOn;
import harness.Topology;

/** In a cluster, a waiter is woken through a sharded channel. */
@RunsOn(Topology.CLUSTER_OF_THREE)
class ThreeNodeTest extends LockTest implements ThreeNodeContract<RLockContract.Holder> {}
