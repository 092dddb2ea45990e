package shop.purchases;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** A purchase locks the wallet and then the item; a refund does the reverse. */
@Service
@Profile("buggy")
class BuggyPurchases implements Purchases {
  private final RedissonClient redisson;
  private final Counters counters;

  BuggyPurchases(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public void buy(int wallet, int item, int price) throws InterruptedException {
    RLock walletLock = redisson.getLock("lock:wallet:" + wallet);
    RLock itemLock = redisson.getLock("lock:item:" + item);
    walletLock.lockInterruptibly();
    try {
      int balance = counters.get("wallet:" + wallet);
      itemLock.lockInterruptibly();
      try {
        counters.set("item:" + item, counters.get("item:" + item) - 1);
        counters.set("wallet:" + wallet, balance - price);
      } finally {
        itemLock.unlock();
      }
    } finally {
      walletLock.unlock();
    }
  }

  @Override
  public void refund(int wallet, int item, int price) throws InterruptedException {
    RLock walletLock = redisson.getLock("lock:wallet:" + wallet);
    RLock itemLock = redisson.getLock("lock:item:" + item);
    itemLock.lockInterruptibly();
    try {
      int copies = counters.get("item:" + item);
      walletLock.lockInterruptibly();
      try {
        counters.set("wallet:" + wallet, counters.get("wallet:" + wallet) + price);
        counters.set("item:" + item, copies + 1);
      } finally {
        walletLock.unlock();
      }
    } finally {
      itemLock.unlock();
    }
  }
}
