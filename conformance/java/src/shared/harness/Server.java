package harness;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lettuce.core.api.sync.RedisCommands;
import java.net.URI;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One test's view of the server: where it is, what it holds, and which clients the test has open. */
public final class Server {
    private final URI uri;
    private final RedisCommands<String, String> observer;
    private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

    Server(URI uri, RedisCommands<String, String> observer) {
        this.uri = uri;
        this.observer = observer;
    }

    public URI uri() {
        return uri;
    }

    public String host() {
        return uri.getHost();
    }

    public int port() {
        return uri.getPort();
    }

    /** A connection apart from the library under test, to see what that library really did. */
    public RedisCommands<String, String> observer() {
        return observer;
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
        Waiting.until("a client subscribes", () -> !observer.pubsubChannels().isEmpty() || observer.pubsubNumpat() > 0);
    }

    /** Waits until something other than the test pushes back the end of each key's lease. */
    public void awaitRenewal(String... keys) {
        Map<String, Long> deadlines = Stream.of(keys).collect(Collectors.toMap(key -> key, observer::pexpiretime));
        deadlines.forEach((key, deadline) -> {
            assertTrue(deadline > 0, key + " has a lease");
            Waiting.until(key + " is renewed", () -> observer.pexpiretime(key) > deadline);
        });
    }

    void closeClients() throws Exception {
        while (!open.isEmpty()) {
            open.pop().close();
        }
    }
}
