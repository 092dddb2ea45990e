package jedis;

import contract.TokenLock;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import redis.clients.jedis.Jedis;

/** A lock's calls, each on a connection borrowed from a pool. */
record PooledCalls(Supplier<Jedis> pool, SetNx setNx) implements TokenLock.Calls {
    interface SetNx {
        String send(Jedis jedis, String key, String token, Duration lease);
    }

    @Override
    public boolean setIfAbsent(String key, String token, Duration lease) {
        try (Jedis jedis = pool.get()) {
            return "OK".equals(setNx.send(jedis, key, token, lease));
        }
    }

    @Override
    public Object eval(String script, List<String> keys, List<String> arguments) {
        try (Jedis jedis = pool.get()) {
            return jedis.eval(script, keys, arguments);
        }
    }
}
