package bank;

import java.util.List;
import java.util.UUID;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisNoScriptException;
import redis.clients.jedis.params.SetParams;

/** A bank on Jedis, with no bug. Each action takes one from its balance, under that balance's lock. */
class Bank {
  static final String RELEASE =
      "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";
  static final String RENEW =
      "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('expire', KEYS[1], 60) end return 0";

  final UnifiedJedis redis;
  final String releaseDigest;

  Bank(UnifiedJedis redis) {
    this.redis = redis;
    releaseDigest = redis.scriptLoad(RELEASE);
  }

  final class Lock {
    final List<String> key;
    final List<String> token = List.of(UUID.randomUUID().toString());

    Lock(String name) {
      key = List.of("lock:" + name);
    }

    boolean tryLock() {
      return redis.set(key.get(0), token.get(0), SetParams.setParams().nx().ex(60)) != null;
    }

    boolean renew() {
      return redis.eval(RENEW, key, token).equals(1L);
    }

    void unlock() {
      try {
        redis.evalsha(releaseDigest, key, token);
      } catch (JedisNoScriptException forgotten) {
        redis.eval(RELEASE, key, token);
      }
    }
  }

  void takeOne(String name) {
    redis.set(name, Integer.toString(Integer.parseInt(redis.get(name)) - 1));
  }

  void takeOneAndUnlock(String name, Lock lock) {
    try {
      takeOne(name);
    } finally {
      lock.unlock();
    }
  }

  private void takeOneUnderLock(String name) {
    Lock lock = new Lock(name);
    if (lock.tryLock()) {
      takeOneAndUnlock(name, lock);
    }
  }

  void withdraw(String account) {
    takeOneUnderLock(account);
  }

  void charge(String card) {
    takeOneUnderLock(card);
  }

  void repay(String loan) {
    Lock lock = new Lock(loan);
    boolean isHeld;
    try {
      isHeld = lock.tryLock();
    } catch (JedisConnectionException lost) {
      isHeld = lock.tryLock() || lock.renew();
    }
    if (isHeld) {
      takeOneAndUnlock(loan, lock);
    }
  }

  void settle(String batch) {
    Lock lock = new Lock(batch);
    if (lock.tryLock()) {
      try {
        int left = Integer.parseInt(redis.get(batch));
        if (lock.renew()) {
          redis.set(batch, Integer.toString(left - 1));
        }
      } finally {
        lock.unlock();
      }
    }
  }

  void redeem(String voucher) {
    takeOneUnderLock(voucher);
  }

  void collect(String fee) {
    takeOneUnderLock(fee);
  }

  void spend(String wallet) {
    takeOneUnderLock(wallet);
  }

  void topUp(String wallet) {
    Lock lock = new Lock(wallet);
    if (lock.tryLock()) {
      try {
        redis.incrBy(wallet, 10);
      } finally {
        lock.unlock();
      }
    }
  }

  void notifyOf(String customer, List<String> outbox) {
    Lock lock = new Lock(customer);
    if (lock.tryLock()) {
      outbox.add(customer);
      lock.unlock();
    }
  }
}
