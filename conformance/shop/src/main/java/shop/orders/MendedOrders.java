package shop.orders;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Still turns hopeless orders away without the lock, but reads the stock again under it. */
@Service
@Profile("mended")
class MendedOrders implements Orders {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedOrders(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean place(int product, int quantity) {
    if (counters.get("stock:" + product) < quantity) {
      return false;
    }
    RLock lock = redisson.getLock("lock:stock:" + product);
    lock.lock();
    try {
      int stock = counters.get("stock:" + product);
      if (stock < quantity) {
        return false;
      }
      counters.set("stock:" + product, stock - quantity);
      return true;
    } finally {
      lock.unlock();
    }
  }
}
