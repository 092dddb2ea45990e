package legacy;

import java.time.Duration;
import jedis.JedisPoolContract;
import redis.clients.jedis.Jedis;

class LegacyJedisPoolTest implements JedisPoolContract {
    @Override
    public String setNx(Jedis jedis, String key, String token, Duration lease) {
        return lease.toMillisPart() == 0
                ? jedis.set(key, token, "NX", "EX", lease.toSeconds())
                : jedis.set(key, token, "NX", "PX", lease.toMillis());
    }
}
