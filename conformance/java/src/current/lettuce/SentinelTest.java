package lettuce;

import contract.Client;
import contract.TokenLock;
import contract.WaitContract;
import harness.RunsOn;
import harness.Server;
import harness.Topology;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import java.util.function.LongConsumer;

@RunsOn(Topology.SENTINEL)
class SentinelTest implements WaitContract {
    @Override
    public Client<TokenLock> connect(Server server, LongConsumer replicas) {
        RedisClient client = RedisClient.create(Server.throughSentinels(server.uris()));
        RedisCommands<String, String> commands = client.connect().sync();
        Runnable await = () -> replicas.accept(commands.waitForReplication(1, WAIT_MS));
        return TokenLock.client(new LettuceCalls(commands, await), client::shutdown);
    }
}
