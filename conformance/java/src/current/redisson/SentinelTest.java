package redisson;

import static contract.LockContract.LONG_LEASE;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.Client;
import contract.FailoverContract;
import harness.RunsOn;
import harness.Server;
import harness.Topology;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.redisson.config.Config;
import redisson.RLockContract.Holder;

/** Redisson follows each lock's script with WAIT by itself. */
@RunsOn(Topology.SENTINEL)
class SentinelTest implements FailoverContract<Holder> {
    private static Client<Holder> connect(Server server, Consumer<Config> configure) {
        Instance instance = Instance.start(server, config -> configure.accept(config.setSlavesSyncTimeout(50)));
        return new Client<>((name, lease) -> new Holder(instance.redisson().getLock(name), lease), instance::close);
    }

    @Override
    public Client<Holder> connect(Server server) {
        return connect(server, config -> {});
    }

    @Test
    void aLockThatWaitDidNotConfirmIsNotGranted(Server server) throws Exception {
        Client<Holder> first = server.closeAfterTest(connect(server));
        Client<Holder> second = server.closeAfterTest(connect(server));
        Holder refused = first.contender(LONG_LEASE);
        Holder rival = second.contender(LONG_LEASE);

        server.yard().send("YARD.NODE LAG 0");
        RuntimeException refusal = assertThrows(RuntimeException.class, refused::tryAcquire);
        assertTrue(refusal.getCause().getMessage().contains("None of slaves were synced"), refusal.getCause()::toString);

        failOver(server, first, second);
        assertTrue(rival.tryAcquire());
        assertFalse(refused.tryAcquire());
        rival.release();
    }

    @Test
    void withoutThatCheckAFailoverGrantsTheLockTwice(Server server) throws Exception {
        server.draws("double-hold");
        Client<Holder> first = server.closeAfterTest(connect(server, config -> config.setCheckLockSyncedSlaves(false)));
        Client<Holder> second = server.closeAfterTest(connect(server));
        Holder holder = first.contender(LONG_LEASE);
        Holder rival = second.contender(LONG_LEASE);

        server.yard().send("YARD.NODE LAG 0");
        assertTrue(holder.tryAcquire());

        failOver(server, first, second);
        assertTrue(rival.tryAcquire());
        holder.assertReleaseRefused();
        rival.release();
    }
}
