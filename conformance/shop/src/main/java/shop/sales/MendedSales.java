package shop.sales;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Turns away a customer who was refused the lock. */
@Service
@Profile("mended")
class MendedSales implements Sales {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedSales(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean claim(int sale) {
    RLock lock = redisson.getLock("lock:sale:" + sale);
    if (!lock.tryLock()) {
      return false;
    }
    try {
      int left = counters.get("sale:" + sale);
      if (left == 0) {
        return false;
      }
      counters.set("sale:" + sale, left - 1);
      return true;
    } finally {
      lock.unlock();
    }
  }
}
