package contract;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import org.junit.jupiter.api.Test;

/** For a library in which one who never held the lock can ask to release it. */
public interface StrangerContract<C extends Contender> extends LockContract<C> {
    @Test
    default void aStrangersReleaseIsRefused(Server server) throws Exception {
        C holder = newRival(server);
        C stranger = newRival(server);
        assertTrue(holder.tryAcquire());
        stranger.assertReleaseRefused();
        assertFalse(stranger.tryAcquire());
        holder.release();
    }
}
