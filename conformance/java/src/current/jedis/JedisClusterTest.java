package jedis;

import java.time.Duration;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.params.SetParams;

@SuppressWarnings("deprecation") // JedisCluster is still what most applications use.
class JedisClusterTest extends JedisClusterContract {
    @Override
    protected String setNx(JedisCluster cluster, String key, String token, Duration lease) {
        return cluster.set(key, token, SetParams.setParams().nx().px(lease.toMillis()));
    }
}
