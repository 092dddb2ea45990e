package redisson;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

class SpinLockTest implements RLockContract {
    @Override
    public RLock lock(RedissonClient redisson, String name) {
        return redisson.getSpinLock(name);
    }

    @Override
    public boolean waitersSubscribe() {
        return false;
    }
}
