package shop.giftcards;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Spending takes the card's lock, and topping up does not. */
@Service
@Profile("buggy")
class BuggyGiftCards implements GiftCards {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyGiftCards(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public boolean spend(int card, int amount) {
    RLock lock = redisson.getLock("lock:giftcard:" + card);
    lock.lock();
    try {
      int balance = counters.get("giftcard:" + card);
      if (balance < amount) {
        return false;
      }
      counters.set("giftcard:" + card, balance - amount);
      return true;
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void topUp(int card, int amount) {
    counters.set("giftcard:" + card, counters.get("giftcard:" + card) + amount);
  }
}
