package jedis;

import java.time.Duration;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

class JedisPoolTest implements JedisPoolContract {
    @Override
    public String setNx(Jedis jedis, String key, String token, Duration lease) {
        SetParams ifAbsent = SetParams.setParams().nx();
        return jedis.set(
                key, token, lease.toMillisPart() == 0 ? ifAbsent.ex(lease.toSeconds()) : ifAbsent.px(lease.toMillis()));
    }
}
