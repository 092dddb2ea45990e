package legacy;

import java.time.Duration;
import jedis.JedisClusterContract;
import redis.clients.jedis.JedisCluster;

class LegacyJedisClusterTest extends JedisClusterContract {
    @Override
    protected String setNx(JedisCluster cluster, String key, String token, Duration lease) {
        return cluster.set(key, token, "NX", "PX", lease.toMillis());
    }
}
