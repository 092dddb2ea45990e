package locks;

import io.lettuce.core.SetArgs;
import io.lettuce.core.api.StatefulRedisConnection;
import java.util.UUID;

public class LettuceLocks implements Locks {
    private final StatefulRedisConnection<String, String> redis;

    public LettuceLocks(StatefulRedisConnection<String, String> redis) {
        this.redis = redis;
    }

    @Override
    public boolean take(String key) throws Exception {
        return redis.sync().set(key, UUID.randomUUID().toString(), SetArgs.Builder.nx().px(600_000)) != null;
    }

    @Override
    public void count(String key) throws Exception {
        redis.async().incr(key);
    }

    @Override
    public void release(String key) throws Exception {
        redis.async().del(key).get();
    }
}
