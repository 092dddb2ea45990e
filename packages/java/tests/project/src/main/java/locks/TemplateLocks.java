package locks;

import java.time.Duration;
import java.util.UUID;
import org.springframework.data.redis.core.StringRedisTemplate;

public class TemplateLocks implements Locks {
    private final StringRedisTemplate redis;

    public TemplateLocks(StringRedisTemplate redis) {
        this.redis = redis;
    }

    @Override
    public boolean take(String key) {
        return redis.opsForValue().setIfAbsent(key, UUID.randomUUID().toString(), Duration.ofMinutes(10));
    }

    @Override
    public void count(String key) {
        redis.opsForValue().increment(key);
    }

    @Override
    public void release(String key) {
        redis.delete(key);
    }
}
