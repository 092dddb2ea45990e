package redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Waiting;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** Counts how many threads are inside a semaphore at once. */
final class Occupancy {
    private final AtomicInteger inside = new AtomicInteger();
    private final AtomicInteger most = new AtomicInteger();
    private final CountDownLatch filled;

    Occupancy(int permits) {
        filled = new CountDownLatch(permits);
    }

    /** The first visitors stay until every permit is in use, so a semaphore that admits too few fails too. */
    void visit() throws InterruptedException {
        most.accumulateAndGet(inside.incrementAndGet(), Math::max);
        filled.countDown();
        assertTrue(filled.await(Waiting.PATIENCE_MS, MILLISECONDS), "every permit is in use");
        Thread.sleep(2);
        inside.decrementAndGet();
    }

    int most() {
        return most.get();
    }
}
