package shop.payouts;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Unlocks however the payout ends. */
@Service
@Profile("mended")
class MendedPayouts implements Payouts {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedPayouts(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public void pay(int seller, int amount) {
    RLock lock = redisson.getLock("lock:earnings:" + seller);
    lock.lock();
    try {
      int earnings = counters.get("earnings:" + seller);
      if (earnings < amount) {
        throw new IllegalArgumentException("seller " + seller + " has earned only " + earnings);
      }
      counters.set("earnings:" + seller, earnings - amount);
    } finally {
      lock.unlock();
    }
  }
}
