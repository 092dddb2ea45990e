package shop.payouts;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Has no finally block, so a payout that throws keeps the lock. */
@Service
@Profile("buggy")
class BuggyPayouts implements Payouts {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyPayouts(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public void pay(int seller, int amount) {
    RLock lock = redisson.getLock("lock:earnings:" + seller);
    lock.lock();
    int earnings = counters.get("earnings:" + seller);
    if (earnings < amount) {
      throw new IllegalArgumentException("seller " + seller + " has earned only " + earnings);
    }
    counters.set("earnings:" + seller, earnings - amount);
    lock.unlock();
  }
}
