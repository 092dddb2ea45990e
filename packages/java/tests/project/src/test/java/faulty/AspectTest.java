package faulty;

import static org.junit.jupiter.api.Assertions.assertEquals;

import app.LockAdvice;
import app.Reports;
import dev.lockyard.Yard;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import redis.clients.jedis.Jedis;

class AspectTest {
    @Test
    void reports(Yard yard) {
        try (Jedis redis = new Jedis(yard.uri(), 60_000)) {
            ProxyFactory proxies = new ProxyFactory(new Reports());
            proxies.addAdvice(new LockAdvice(redis));
            assertEquals("all is well", ((Reports) proxies.getProxy()).monthly());
        }
    }
}
