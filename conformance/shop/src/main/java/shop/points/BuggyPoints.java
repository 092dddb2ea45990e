package shop.points;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import shop.Counters;

/** Locks inside the transaction, so the new total is written after the unlock. */
@Service
@Profile("buggy")
class BuggyPoints implements Points {
  private final RedissonClient redisson;
  private final Counters counters;
  private final JdbcClient database;

  BuggyPoints(RedissonClient redisson, Counters counters, JdbcClient database) {
    this.redisson = redisson;
    this.counters = counters;
    this.database = database;
  }

  @Override
  @Transactional
  public void award(int customer, int points) {
    RLock lock = redisson.getLock("lock:points:" + customer);
    lock.lock();
    try {
      database.sql("insert into award values (?, ?)").params(customer, points).update();
      counters.set("points:" + customer, counters.get("points:" + customer) + points);
    } finally {
      lock.unlock();
    }
  }
}
