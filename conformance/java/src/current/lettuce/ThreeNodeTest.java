package lettuce;

import contract.Client;
import contract.ThreeNodeContract;
import contract.TokenLock;
import contract.TokenLockContract;
import harness.RunsOn;
import harness.Server;
import harness.Topology;
import io.lettuce.core.cluster.RedisClusterClient;

@RunsOn(Topology.CLUSTER_OF_THREE)
class ThreeNodeTest implements TokenLockContract, ThreeNodeContract<TokenLock> {
    @Override
    public Client<TokenLock> connect(Server server) {
        RedisClusterClient client = RedisClusterClient.create(server.uri().toString());
        return TokenLock.client(new LettuceCalls(client.connect().sync(), () -> {}), client::shutdown);
    }
}
