package contract;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.NeedsLockyard;
import harness.Server;
import java.util.List;
import org.junit.jupiter.api.Test;

/** For a cluster client, which is told of the first node and must find the others. */
@NeedsLockyard
public interface ThreeNodeContract<C extends Contender> extends LockContract<C> {
    /** Their slots are 3,300, 7,365 and 15,495: one in each third. */
    List<String> ONE_PER_NODE = List.of("lock:{b}", "lock:{c}", "lock:{a}");

    @Test
    default void oneClientHoldsALockOnEveryNode(Server server) throws Exception {
        Client<C> client = server.closeAfterTest(connect(server));
        Client<C> rival = server.closeAfterTest(connect(server));
        List<C> holders = ONE_PER_NODE.stream().map(name -> client.contender(name, LONG_LEASE)).toList();
        for (int node = 0; node < holders.size(); node++) {
            String name = ONE_PER_NODE.get(node);
            assertTrue(holders.get(node).tryAcquire());
            assertFalse(rival.contender(name, LONG_LEASE).tryAcquire());
            assertEquals(List.of(name), server.nodes().get(node).keys("*"));
        }

        holders.forEach(Contender::release);
        assertEquals(0, server.observer().exists(ONE_PER_NODE.toArray(String[]::new)));
    }
}
