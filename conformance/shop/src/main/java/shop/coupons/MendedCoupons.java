package shop.coupons;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Enters the try block only with the lock. */
@Service
@Profile("mended")
class MendedCoupons implements Coupons {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedCoupons(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean redeem(int coupon) {
    RLock lock = redisson.getLock("lock:coupon:" + coupon);
    if (!lock.tryLock()) {
      return false;
    }
    try {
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
