package libraries;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.Lock;
import net.javacrumbs.shedlock.core.DefaultLockingTaskExecutor;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.provider.redis.spring.RedisLockProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/** A sale under each library's lock, taken as its manual shows. */
class LibrariesTest {
  private static final String STOCK = "stock:7";
  private static final RedissonClient REDISSON = redisson();
  private static final LettuceConnectionFactory LETTUCE = lettuce();
  private static final StringRedisTemplate DATA = new StringRedisTemplate(LETTUCE);

  private static RedissonClient redisson() {
    Config config = new Config();
    config.useSingleServer().setAddress(System.getenv("REDIS_URL")).setConnectionMinimumIdleSize(2);
    return Redisson.create(config);
  }

  private static LettuceConnectionFactory lettuce() {
    int port = Integer.parseInt(System.getenv("REDIS_PORT"));
    LettuceConnectionFactory factory = new LettuceConnectionFactory(System.getenv("REDIS_HOST"), port);
    factory.start();
    return factory;
  }

  private static void sell() {
    DATA.opsForValue().set(STOCK, Integer.toString(Integer.parseInt(DATA.opsForValue().get(STOCK)) - 1));
  }

  private static void sellUnder(Lock lock) throws InterruptedException {
    if (lock.tryLock(500, MILLISECONDS)) {
      try {
        sell();
      } finally {
        lock.unlock();
      }
    }
  }

  private static void sellUnderRegistry(String name, RedisLockType type) throws InterruptedException {
    RedisLockRegistry registry = new RedisLockRegistry(LETTUCE, name);
    registry.setRedisLockType(type);
    sellUnder(registry.obtain(STOCK));
  }

  private static void sellUnderShedLock(String name, boolean checksOwner) {
    var provider = new RedisLockProvider.Builder(LETTUCE).safeUpdate(checksOwner).build();
    var job = new LockConfiguration(Instant.now(), name, Duration.ofMinutes(1), Duration.ZERO);
    new DefaultLockingTaskExecutor(provider).executeWithLock((Runnable) LibrariesTest::sell, job);
  }

  @BeforeEach
  void stock() {
    DATA.opsForValue().set(STOCK, "5");
  }

  @AfterEach
  void assertSold() {
    assertEquals("4", DATA.opsForValue().get(STOCK));
  }

  @Test
  void redissonLock() throws InterruptedException {
    sellUnder(REDISSON.getLock("plain-lock:stock:7"));
  }

  @Test
  void redissonFairLock() throws InterruptedException {
    sellUnder(REDISSON.getFairLock("fair-lock:stock:7"));
  }

  @Test
  void redissonSpinLock() throws InterruptedException {
    sellUnder(REDISSON.getSpinLock("spin-lock:stock:7"));
  }

  @Test
  void redissonFencedLock() throws InterruptedException {
    sellUnder(REDISSON.getFencedLock("fenced-lock:stock:7"));
  }

  @Test
  void redissonWriteLock() throws InterruptedException {
    sellUnder(REDISSON.getReadWriteLock("write-lock:stock:7").writeLock());
  }

  @Test
  void redissonMultiLock() throws InterruptedException {
    sellUnder(REDISSON.getMultiLock(REDISSON.getLock("one-lock:stock:7"), REDISSON.getLock("other-lock:stock:7")));
  }

  @Test
  void springIntegrationSpinning() throws InterruptedException {
    sellUnderRegistry("spinning-locks", RedisLockType.SPIN_LOCK);
  }

  @Test
  void springIntegrationSubscribing() throws InterruptedException {
    sellUnderRegistry("subscribing-locks", RedisLockType.PUB_SUB_LOCK);
  }

  @Test
  void shedLock() {
    sellUnderShedLock("default", false);
  }

  @Test
  void shedLockWithSafeUpdate() {
    sellUnderShedLock("safe", true);
  }
}
