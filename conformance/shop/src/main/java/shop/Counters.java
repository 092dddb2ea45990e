package shop;

import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Repository;

/** The numbers that the shop keeps in Redis. One that was never written is 0. */
@Repository
public class Counters {
  private final StringRedisTemplate redis;

  public Counters(StringRedisTemplate redis) {
    this.redis = redis;
  }

  public int get(String key) {
    String value = redis.opsForValue().get(key);
    return value == null ? 0 : Integer.parseInt(value);
  }

  public void set(String key, int value) {
    redis.opsForValue().set(key, Integer.toString(value));
  }
}
