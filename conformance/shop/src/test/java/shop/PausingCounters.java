package shop;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.springframework.context.annotation.Primary;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Repository;

/** Lets a test stop threads just after they have read a key, to let others in. */
@Primary
@Repository
class PausingCounters extends Counters {
  static final class Pause implements AutoCloseable {
    private final int readers;
    private final Semaphore places;
    private final Semaphore arrivals = new Semaphore(0);
    private final CompletableFuture<Void> end = new CompletableFuture<>();

    private Pause(int readers) {
      this.readers = readers;
      this.places = new Semaphore(readers);
    }

    void awaitReaders() throws InterruptedException {
      arrivals.acquire(readers);
    }

    @Override
    public void close() {
      end.complete(null);
    }

    private void arrive() {
      if (places.tryAcquire()) {
        arrivals.release();
        end.join();
      }
    }
  }

  private final Map<String, Pause> pauses = new ConcurrentHashMap<>();

  PausingCounters(StringRedisTemplate redis) {
    super(redis);
  }

  /** The next so many threads to read the key wait until the pause is closed. */
  Pause pauseAfterReading(String key, int readers) {
    Pause pause = new Pause(readers);
    pauses.put(key, pause);
    return pause;
  }

  @Override
  public int get(String key) {
    int value = super.get(key);
    Pause pause = pauses.get(key);
    if (pause != null) {
      pause.arrive();
    }
    return value;
  }
}
