package shop.deliveries;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Names the lock after the van alone. */
@Service
@Profile("mended")
class MendedDeliveries implements Deliveries {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedDeliveries(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean book(int van) {
    RLock lock = redisson.getLock("lock:van:" + van);
    lock.lock();
    try {
      int places = counters.get("van:" + van);
      if (places == 0) {
        return false;
      }
      counters.set("van:" + van, places - 1);
      return true;
    } finally {
      lock.unlock();
    }
  }
}
