package app;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.transaction.support.TransactionTemplate;

public class Points {
    private final RedissonClient redisson;
    private final StringRedisTemplate redis;
    private final TransactionTemplate transaction;

    public Points(RedissonClient redisson, StringRedisTemplate redis, TransactionTemplate transaction) {
        this.redisson = redisson;
        this.redis = redis;
        this.transaction = transaction;
    }

    public void award(int customer, int points) {
        transaction.executeWithoutResult(status -> locked(customer, () -> add(customer, points)));
    }

    private void locked(int customer, Runnable work) {
        RLock lock = redisson.getLock("lock:points:" + customer);
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    private void add(int customer, int points) {
        String total = redis.opsForValue().get("points:" + customer);
        int sum = (total == null ? 0 : Integer.parseInt(total)) + points;
        redis.opsForValue().set("points:" + customer, Integer.toString(sum));
    }
}
