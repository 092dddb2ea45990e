package contract;

import harness.Background;
import harness.Server;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.util.List;

/** A counter on the server that is read and then written, so that it loses a step if two holders overlap. */
public final class GuardedCounter {
    private static final String KEY = "total";

    private GuardedCounter() {}

    /** Deals the threads out to the clients, has each add one per round under the lock, and gives the total. */
    public static int count(Server server, List<? extends Client<?>> clients, int threads, int rounds)
            throws Exception {
        RedisClusterCommands<String, String> data = server.observer();
        data.set(KEY, "0");
        Background.race(threads, thread -> () -> {
            Contender contender = clients.get(thread % clients.size()).contender(LockContract.LONG_LEASE);
            for (int round = 0; round < rounds; round++) {
                contender.contend();
                try {
                    data.set(KEY, Integer.toString(Integer.parseInt(data.get(KEY)) + 1));
                } finally {
                    contender.release();
                }
            }
        });
        return Integer.parseInt(data.get(KEY));
    }
}
