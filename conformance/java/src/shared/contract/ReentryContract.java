package contract;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import org.junit.jupiter.api.Test;

/** For a lock that its holder can take again. */
public interface ReentryContract<C extends Contender> extends LockContract<C> {
    @Test
    default void aLockTakenTwiceIsHeldUntilTheSecondRelease(Server server) throws Exception {
        C holder = newRival(server);
        C rival = newRival(server);
        assertTrue(holder.tryAcquire());
        assertTrue(holder.tryAcquire());

        holder.release();
        assertFalse(rival.tryAcquire());
        holder.release();
        assertTrue(rival.tryAcquire());
        rival.release();
    }
}
