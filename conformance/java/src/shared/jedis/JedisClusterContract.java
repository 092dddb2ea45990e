package jedis;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import contract.Client;
import contract.Leases;
import contract.TokenLock;
import contract.TokenLockContract;
import harness.RunsOn;
import harness.Server;
import harness.Topology;
import harness.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisCluster;

/** JedisCluster. It is compiled against each version, which differ only in how they spell SET. */
@RunsOn(Topology.CLUSTER)
@SuppressWarnings("deprecation") // JedisCluster is still what most applications use.
public abstract class JedisClusterContract implements TokenLockContract {
    protected abstract String setNx(JedisCluster cluster, String key, String token, Duration lease);

    private static JedisCluster open(Server server) {
        return new JedisCluster(Set.of(new HostAndPort(server.host(), server.port())), Waiting.PATIENCE_MS);
    }

    @Override
    public Client<TokenLock> connect(Server server) {
        JedisCluster cluster = open(server);
        return TokenLock.client(new TokenLock.Calls() {
            @Override
            public boolean setIfAbsent(String key, String token, Duration lease) {
                return "OK".equals(setNx(cluster, key, token, lease));
            }

            @Override
            public Object eval(String script, List<String> keys, List<String> arguments) {
                return cluster.eval(script, keys, arguments);
            }
        }, () -> assertDoesNotThrow(cluster::close));
    }

    /** A common recipe, and unsafe: neither of its pairs of commands is atomic. */
    @Test
    void setnxThenExpireTakesAndGetThenDelReleases(Server server) {
        server.draws("no-expiry", "racy-release");
        // With no atomic check of the owner, only its name shows that this is a lock.
        String key = "lock:" + NAME;
        JedisCluster cluster = server.closeAfterTest(open(server));
        String token = UUID.randomUUID().toString();
        assertEquals(1, cluster.setnx(key, token));
        assertEquals(-1, cluster.ttl(key));
        assertEquals(1, cluster.expire(key, Math.toIntExact(LONG_LEASE.toSeconds())));
        Leases.assertFresh(LONG_LEASE, server, key);
        assertEquals(0, cluster.setnx(key, UUID.randomUUID().toString()));

        assertEquals(token, cluster.get(key));
        assertEquals(1, cluster.del(key));
        assertNull(cluster.get(key));
    }
}
