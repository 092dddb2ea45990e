package app;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.redisson.api.RLock;

public final class Transfers {
    private Transfers() {}

    public static void lockBoth(RLock outer, RLock inner, int waitSeconds) throws InterruptedException {
        outer.lock();
        try {
            if (inner.tryLock(waitSeconds, 60, SECONDS)) {
                inner.unlock();
            }
        } finally {
            outer.unlock();
        }
    }
}
