package shop.orders;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Reads the stock before it has the lock, and writes what it worked out from that. */
@Service
@Profile("buggy")
class BuggyOrders implements Orders {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyOrders(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean place(int product, int quantity) {
    int stock = counters.get("stock:" + product);
    if (stock < quantity) {
      return false;
    }
    RLock lock = redisson.getLock("lock:stock:" + product);
    lock.lock();
    try {
      counters.set("stock:" + product, stock - quantity);
      return true;
    } finally {
      lock.unlock();
    }
  }
}
