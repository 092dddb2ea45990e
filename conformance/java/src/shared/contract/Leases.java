package contract;

import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import harness.Waiting;
import java.time.Duration;

/** Checks on how much of a lease is left. */
public final class Leases {
    private Leases() {}

    /** The lease was granted a moment ago, however slow the machine. */
    public static void assertFresh(Duration granted, Duration left) {
        Duration used = granted.minus(left);
        assertTrue(!used.isNegative() && used.compareTo(Waiting.PATIENCE) < 0, left + " is left of " + granted);
    }

    public static void assertFresh(Duration granted, Server server, String key) {
        assertFresh(granted, Duration.ofMillis(server.observer().pttl(key)));
    }
}
