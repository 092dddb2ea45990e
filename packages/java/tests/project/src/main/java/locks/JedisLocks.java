package locks;

import java.util.UUID;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.params.SetParams;

public class JedisLocks implements Locks {
    private final JedisPool pool;

    public JedisLocks(JedisPool pool) {
        this.pool = pool;
    }

    @Override
    public boolean take(String key) {
        try (Jedis redis = pool.getResource()) {
            return redis.set(key, UUID.randomUUID().toString(), SetParams.setParams().nx().px(600_000)) != null;
        }
    }

    @Override
    public void count(String key) {
        try (Jedis redis = pool.getResource()) {
            redis.incr(key);
        }
    }

    @Override
    public void release(String key) {
        try (Jedis redis = pool.getResource()) {
            redis.del(key);
        }
    }
}
