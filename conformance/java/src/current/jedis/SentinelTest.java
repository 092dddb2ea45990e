package jedis;

import contract.Client;
import contract.TokenLock;
import contract.WaitContract;
import harness.RunsOn;
import harness.Server;
import harness.Topology;
import harness.Waiting;
import java.net.URI;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import redis.clients.jedis.JedisSentinelPool;
import redis.clients.jedis.params.SetParams;

@RunsOn(Topology.SENTINEL)
@SuppressWarnings("deprecation") // JedisSentinelPool is still what most applications use.
class SentinelTest implements WaitContract {
    @Override
    public Client<TokenLock> connect(Server server, LongConsumer replicas) {
        Set<String> sentinels = server.uris().stream().map(URI::getAuthority).collect(Collectors.toSet());
        JedisSentinelPool pool = new JedisSentinelPool(
                Topology.masterName(), sentinels, new GenericObjectPoolConfig<>(), Waiting.PATIENCE_MS);
        PooledCalls.SetNx setAndWait = (jedis, key, token, lease) -> {
            String reply = jedis.set(key, token, SetParams.setParams().nx().px(lease.toMillis()));
            replicas.accept(jedis.waitReplicas(1, WAIT_MS));
            return reply;
        };
        return TokenLock.client(new PooledCalls(pool::getResource, setAndWait), pool::close);
    }

    /** A pool subscribes to each Sentinel in the background, and would miss a notice that came sooner. */
    @Override
    public void failOver(Server server, Client<?>... clients) {
        String notices = "+switch-master";
        Waiting.until("every pool listens", () -> {
            long listeners = server.nodes().get(0).pubsubNumsub(notices).get(notices);
            return listeners >= (long) clients.length * server.uris().size();
        });
        WaitContract.super.failOver(server, clients);
    }
}
