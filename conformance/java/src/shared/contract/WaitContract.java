package contract;

import static contract.LockContract.LONG_LEASE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Test;

/** For a plain client behind Sentinel, which follows each SET with WAIT on the same connection. */
public interface WaitContract extends FailoverContract<TokenLock> {
    long WAIT_MS = 50;

    /** Tells {@code replicas} each answer to WAIT. */
    Client<TokenLock> connect(Server server, LongConsumer replicas);

    @Override
    default Client<TokenLock> connect(Server server) {
        return connect(server, replicas -> assertEquals(1, replicas));
    }

    @Test
    default void aLockThatWaitDidNotConfirmIsLostInAFailover(Server server) {
        server.draws("double-hold");
        AtomicLong replicas = new AtomicLong(-1);
        Client<TokenLock> first = server.closeAfterTest(connect(server, replicas::set));
        Client<TokenLock> second = server.closeAfterTest(connect(server));
        TokenLock holder = first.contender(LONG_LEASE);
        TokenLock rival = second.contender(LONG_LEASE);

        server.yard().send("YARD.NODE LAG 0");
        assertTrue(holder.tryAcquire());
        assertEquals(0, replicas.get());

        failOver(server, first, second);
        assertTrue(rival.tryAcquire());
        holder.assertReleaseRefused();
        rival.release();
    }
}
