package shop.purchases;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Always locks the wallet first. */
@Service
@Profile("mended")
class MendedPurchases implements Purchases {
  private final RedissonClient redisson;
  private final Counters counters;

  MendedPurchases(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public void buy(int wallet, int item, int price) throws InterruptedException {
    trade(wallet, -price, item, -1);
  }

  @Override
  public void refund(int wallet, int item, int price) throws InterruptedException {
    trade(wallet, price, item, 1);
  }

  private void trade(int wallet, int money, int item, int copies) throws InterruptedException {
    RLock walletLock = redisson.getLock("lock:wallet:" + wallet);
    RLock itemLock = redisson.getLock("lock:item:" + item);
    walletLock.lockInterruptibly();
    try {
      int balance = counters.get("wallet:" + wallet);
      itemLock.lockInterruptibly();
      try {
        counters.set("item:" + item, counters.get("item:" + item) + copies);
        counters.set("wallet:" + wallet, balance + money);
      } finally {
        itemLock.unlock();
      }
    } finally {
      walletLock.unlock();
    }
  }
}
