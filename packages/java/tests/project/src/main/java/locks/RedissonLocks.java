package locks;

import java.util.concurrent.TimeUnit;
import org.redisson.api.RedissonClient;

public class RedissonLocks implements Locks {
    private final RedissonClient redisson;

    public RedissonLocks(RedissonClient redisson) {
        this.redisson = redisson;
    }

    @Override
    public boolean take(String key) throws Exception {
        return redisson.getLock(key).tryLock(0, 10, TimeUnit.MINUTES);
    }

    @Override
    public void count(String key) throws Exception {
        redisson.getAtomicLong(key).incrementAndGetAsync();
    }

    @Override
    public void release(String key) throws Exception {
        redisson.getBucket(key).delete();
    }
}
