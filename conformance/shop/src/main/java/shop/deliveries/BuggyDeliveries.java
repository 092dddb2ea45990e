package shop.deliveries;

import java.util.UUID;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Puts a random id in the lock's name, so no two bookings ever meet. */
@Service
@Profile("buggy")
class BuggyDeliveries implements Deliveries {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyDeliveries(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean book(int van) {
    RLock lock = redisson.getLock("lock:van:" + van + ":" + UUID.randomUUID());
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
