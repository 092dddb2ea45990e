package shop;

import org.redisson.spring.starter.RedissonAutoConfigurationCustomizer;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** A shop with nine locking mistakes. The profile, "buggy" or "mended", picks its services. */
@SpringBootApplication
public class Shop {
  /** Inside a database transaction, writes to Redis wait for its commit. */
  @Bean
  StringRedisTemplate stringRedisTemplate(RedisConnectionFactory connections) {
    StringRedisTemplate template = new StringRedisTemplate(connections);
    template.setEnableTransactionSupport(true);
    return template;
  }

  /** With the default time-outs, Redisson sends a command twice on a busy machine. */
  @Bean
  RedissonAutoConfigurationCustomizer patientRedisson() {
    int timeout = Integer.getInteger("shop.timeout", 60_000);
    return config -> config.useSingleServer().setTimeout(timeout).setSubscriptionTimeout(timeout);
  }
}
