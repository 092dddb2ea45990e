package contract;

import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Background;
import harness.Server;
import org.junit.jupiter.api.Test;

/** For a library that can block until the lock is free. */
public interface WaiterContract<C extends Contender> extends LockContract<C> {
    /** False if its waiters poll. One that subscribes gets the lock in time only if the message reaches it. */
    default boolean waitersSubscribe() {
        return true;
    }

    static Background startWaiter(Contender contender) {
        return Background.start(() -> {
            contender.acquire();
            contender.release();
        });
    }

    @Test
    default void aReleaseWakesAWaiter(Server server) throws Exception {
        C holder = newRival(server);
        C rival = newRival(server);
        assertTrue(holder.tryAcquire());
        Background waiter = startWaiter(rival);
        if (waitersSubscribe()) {
            server.awaitSubscriber();
        }
        waiter.assertBlocked();

        holder.release();
        waiter.assertFinishes();
    }
}
