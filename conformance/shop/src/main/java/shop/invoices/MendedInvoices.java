package shop.invoices;

import java.util.concurrent.TimeUnit;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Service;
import shop.Counters;

/** Passes the lease in its own unit. */
@Service
@Profile("mended")
class MendedInvoices implements Invoices {
  private static final long LEASE_MILLIS = 30_000;

  private final RedissonClient redisson;
  private final Counters counters;

  MendedInvoices(RedissonClient redisson, Counters counters) {
    this.redisson = redisson;
    this.counters = counters;
  }

  @Override
  public int nextNumber(int year) {
    RLock lock = redisson.getLock("lock:invoice:" + year);
    lock.lock(LEASE_MILLIS, TimeUnit.MILLISECONDS);
    try {
      int number = counters.get("invoice:" + year) + 1;
      counters.set("invoice:" + year, number);
      return number;
    } finally {
      lock.unlock();
    }
  }
}
