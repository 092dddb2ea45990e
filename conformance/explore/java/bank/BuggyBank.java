package bank;

import java.util.List;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

/** A bug for each mishap. It sends the right commands as long as nothing goes wrong. */
class BuggyBank extends Bank {
  BuggyBank(UnifiedJedis redis) {
    super(redis);
  }

  /** Does not look at whether it got the lock. */
  @Override
  void withdraw(String account) {
    Lock lock = new Lock(account);
    lock.tryLock();
    takeOneAndUnlock(account, lock);
  }

  /** Takes an error for a grant. */
  @Override
  void charge(String card) {
    Lock lock = new Lock(card);
    try {
      if (!lock.tryLock()) {
        return;
      }
    } catch (JedisDataException error) {
      System.err.println("could not lock the card: " + error);
    }
    takeOneAndUnlock(card, lock);
  }

  /** Sends its attempt again, which its own token then refuses. */
  @Override
  void repay(String loan) {
    Lock lock = new Lock(loan);
    boolean isHeld;
    try {
      isHeld = lock.tryLock();
    } catch (JedisConnectionException lost) {
      isHeld = lock.tryLock();
    }
    if (isHeld) {
      takeOneAndUnlock(loan, lock);
    }
  }

  /** Does not look at what the renewal answers. */
  @Override
  void settle(String batch) {
    Lock lock = new Lock(batch);
    if (lock.tryLock()) {
      try {
        int left = Integer.parseInt(redis.get(batch));
        lock.renew();
        redis.set(batch, Integer.toString(left - 1));
      } finally {
        lock.unlock();
      }
    }
  }

  /** Has no finally. */
  @Override
  void redeem(String voucher) {
    Lock lock = new Lock(voucher);
    if (lock.tryLock()) {
      takeOne(voucher);
      lock.unlock();
    }
  }

  /** Counts on the server to keep its script. */
  @Override
  void collect(String fee) {
    Lock lock = new Lock(fee);
    if (lock.tryLock()) {
      try {
        takeOne(fee);
      } finally {
        redis.evalsha(releaseDigest, lock.key, lock.token);
      }
    }
  }

  /** Is atomic by itself, but may come between the read and the write of {@code spend}. */
  @Override
  void topUp(String wallet) {
    redis.incrBy(wallet, 10);
  }

  /** Does not look at whether it got the lock, and does its work where Redis cannot see it. */
  @Override
  void notifyOf(String customer, List<String> outbox) {
    Lock lock = new Lock(customer);
    lock.tryLock();
    outbox.add(customer);
    lock.unlock();
  }
}
