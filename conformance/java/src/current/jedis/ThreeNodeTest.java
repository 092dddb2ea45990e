package jedis;

import contract.ThreeNodeContract;
import contract.TokenLock;
import harness.RunsOn;
import harness.Topology;

@RunsOn(Topology.CLUSTER_OF_THREE)
class ThreeNodeTest extends JedisClusterTest implements ThreeNodeContract<TokenLock> {}
