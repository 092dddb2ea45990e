package harness;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lettuce.core.RedisURI;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.net.URI;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One test's view of the server: where it is, what it holds, and which clients the test has open. */
public final class Server {
    private final Topology topology;
    private final Observer observer;
    private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

    Server(Topology topology, Observer observer) {
        this.topology = topology;
        this.observer = observer;
    }

    /** Lettuce's address for the master that these Sentinels watch. */
    public static RedisURI throughSentinels(List<URI> sentinels) {
        RedisURI.Builder builder = RedisURI.builder().withSentinelMasterId(Topology.masterName());
        sentinels.forEach(sentinel -> builder.withSentinel(sentinel.getHost(), sentinel.getPort()));
        return builder.build();
    }

    public Topology topology() {
        return topology;
    }

    /** The nodes, or the Sentinels. */
    public List<URI> uris() {
        return topology.uris();
    }

    public URI uri() {
        return uris().get(0);
    }

    public String host() {
        return uri().getHost();
    }

    public int port() {
        return uri().getPort();
    }

    /** A connection apart from the library under test, to see what that library really did. */
    public RedisClusterCommands<String, String> observer() {
        return observer.data;
    }

    /** Such a connection to each of {@link #uris}. */
    public List<RedisCommands<String, String>> nodes() {
        return observer.nodes;
    }

    /** Only for a test that {@link NeedsLockyard}. */
    public Yard yard() {
        return observer.yard;
    }

    /** Names all the audit rules that this test breaks on purpose. Redis has no auditor to tell. */
    public void draws(String... rules) {
        if (Topology.isLockyard()) {
            Stream.of(rules).forEach(rule -> yard().send("YARD.AUDIT EXPECT " + rule));
        }
    }

    /** On lockyard no lease ends during the work, so a slow machine cannot change what the auditor finds. */
    public void inNoTime(Background.Work work) throws Exception {
        if (Topology.isLockyard()) {
            yard().send("YARD.CLOCK FREEZE");
            work.run();
            yard().send("YARD.CLOCK RESUME");
        } else {
            work.run();
        }
    }

    public <T extends AutoCloseable> T closeAfterTest(T client) {
        open.push(client);
        return client;
    }

    /** Ends a client's connections and timers now. What it holds stays on the server. */
    public void kill(AutoCloseable client) throws Exception {
        open.remove(client);
        client.close();
    }

    public void awaitSubscriber() {
        Waiting.until("a client subscribes", () -> nodes().stream().anyMatch(Server::hasSubscriber));
    }

    private static boolean hasSubscriber(RedisCommands<String, String> node) {
        return !node.pubsubChannels().isEmpty() || !node.pubsubShardChannels().isEmpty() || node.pubsubNumpat() > 0;
    }

    /** Waits until something other than the test pushes back the end of each key's lease. */
    public void awaitRenewal(String... keys) {
        Map<String, Long> deadlines = Stream.of(keys).collect(Collectors.toMap(key -> key, observer()::pexpiretime));
        deadlines.forEach((key, deadline) -> {
            assertTrue(deadline > 0, key + " has a lease");
            Waiting.until(key + " is renewed", () -> observer().pexpiretime(key) > deadline);
        });
    }

    void closeClients() throws Exception {
        while (!open.isEmpty()) {
            open.pop().close();
        }
    }
}
