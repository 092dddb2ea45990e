package shop.points;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;
import shop.Counters;

/** Holds the lock around the whole transaction. */
@Service
@Profile("mended")
class MendedPoints implements Points {
  private final RedissonClient redisson;
  private final Counters counters;
  private final JdbcClient database;
  private final TransactionTemplate transaction;

  MendedPoints(
      RedissonClient redisson,
      Counters counters,
      JdbcClient database,
      TransactionTemplate transaction) {
    this.redisson = redisson;
    this.counters = counters;
    this.database = database;
    this.transaction = transaction;
  }

  @Override
  public void award(int customer, int points) {
    RLock lock = redisson.getLock("lock:points:" + customer);
    lock.lock();
    try {
      transaction.executeWithoutResult(
          status -> {
            database.sql("insert into award values (?, ?)").params(customer, points).update();
            counters.set("points:" + customer, counters.get("points:" + customer) + points);
          });
    } finally {
      lock.unlock();
    }
  }
}
