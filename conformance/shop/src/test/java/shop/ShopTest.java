package shop;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

/** Each test starts with an empty Redis. */
@SpringBootTest
@Timeout(120)
public abstract class ShopTest {
  @Autowired protected Counters counters;
  @Autowired protected RedissonClient redisson;

  @BeforeEach
  void emptyRedis() {
    redisson.getKeys().flushdb();
  }
}
