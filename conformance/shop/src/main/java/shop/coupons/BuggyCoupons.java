package shop.coupons;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Tries the lock inside the try block, so a customer who was refused unlocks too. */
@Service
@Profile("buggy")
class BuggyCoupons implements Coupons {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyCoupons(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean redeem(int coupon) {
    RLock lock = redisson.getLock("lock:coupon:" + coupon);
    try {
      if (!lock.tryLock()) {
        return false;
      }
      int uses = counters.get("coupon:" + coupon);
      if (uses == 0) {
        return false;
      }
      counters.set("coupon:" + coupon, uses - 1);
      return true;
    } finally {
      lock.unlock();
    }
  }
}
