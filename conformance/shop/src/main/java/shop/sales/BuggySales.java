package shop.sales;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Ignores what tryLock answers, so a customer who was refused goes ahead. */
@Service
@Profile("buggy")
class BuggySales implements Sales {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggySales(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean claim(int sale) {
    RLock lock = redisson.getLock("lock:sale:" + sale);
    lock.tryLock();
    try {
      int left = counters.get("sale:" + sale);
      if (left == 0) {
        return false;
      }
      counters.set("sale:" + sale, left - 1);
      return true;
    } finally {
      if (lock.isHeldByCurrentThread()) {
        lock.unlock();
      }
    }
  }
}
