package jedis;

import static org.junit.jupiter.api.Assertions.assertEquals;

import contract.Client;
import contract.GuardedCounter;
import contract.TokenLock;
import contract.TokenLockContract;
import harness.Server;
import harness.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.JedisPoolConfig;

/** Jedis behind a pool. It is compiled against each version, which differ only in how they spell SET. */
@SuppressWarnings("deprecation") // JedisPool is still what most applications use.
public interface JedisPoolContract extends TokenLockContract {
    String setNx(Jedis jedis, String key, String token, Duration lease);

    @Override
    default Client<TokenLock> connect(Server server) {
        // Fewer connections than contenders, so that threads queue for the pool as well as for the lock.
        return connect(server, 2);
    }

    private Client<TokenLock> connect(Server server, int connections) {
        JedisPoolConfig config = new JedisPoolConfig();
        config.setMaxTotal(connections);
        config.setMaxIdle(connections);
        config.setTestOnCreate(true);
        JedisPool pool = new JedisPool(config, server.host(), server.port(), Waiting.PATIENCE_MS);
        return TokenLock.client(new PooledCalls(pool::getResource, this::setNx), pool::close);
    }

    /** Its 20,000 round trips come one after another, and on a busy machine each waits for a core. */
    @Test
    @Timeout(value = 8, unit = TimeUnit.MINUTES)
    default void aHundredThreadsCountToFiveThousand(Server server) throws Exception {
        Client<TokenLock> client = server.closeAfterTest(connect(server, 100));
        assertEquals(5_000, GuardedCounter.count(server, List.of(client), 100, 50));
    }
}
