package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Background;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;

@ExtendWith(ServerExtension.class)
class RateLimiterTest {
    @Test
    void aCrowdGetsNoMorePermitsThanTheRate(Server server) throws Exception {
        RRateLimiter limiter = Instance.open(server).getRateLimiter("api");
        assertTrue(limiter.trySetRate(RateType.OVERALL, 5, Duration.ofHours(1)));
        AtomicInteger granted = new AtomicInteger();
        Background.race(8, thread -> () -> granted.addAndGet(limiter.tryAcquire() ? 1 : 0));
        assertEquals(5, granted.get());
        assertFalse(limiter.tryAcquire());
        assertEquals(0, limiter.availablePermits());
    }

    @Test
    void permitsComeBackAfterTheInterval(Server server) {
        RRateLimiter limiter = Instance.open(server).getRateLimiter("api");
        assertTrue(limiter.trySetRate(RateType.OVERALL, 2, Duration.ofMillis(200)));
        assertTrue(limiter.tryAcquire(2));
        assertTrue(limiter.tryAcquire(2, Waiting.PATIENCE));
    }
}
