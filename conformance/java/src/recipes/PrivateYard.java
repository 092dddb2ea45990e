import java.net.URI;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import redis.clients.jedis.Jedis;

/** Gives each test a yard of its own, with the clock stopped. Register it on an instance field. */
final class PrivateYard implements BeforeEachCallback, AfterEachCallback {
    private final URI shared = Optional.ofNullable(System.getenv("REDIS_URL")).map(URI::create).orElseThrow(
            () -> new IllegalStateException("REDIS_URL is not set. Use: lockyard run --audit -- mvn test"));
    private URI uri;

    URI uri() {
        return uri;
    }

    Jedis connect() {
        return connect(uri);
    }

    Object send(String command, String... arguments) {
        return send(uri, command, arguments);
    }

    @Override
    public void beforeEach(ExtensionContext test) {
        List<?> nodes = (List<?>) send(shared, "YARD.NEW", test.getUniqueId());
        uri = URI.create("redis://" + new String((byte[]) nodes.get(0)));
        send("YARD.CLOCK", "FREEZE");
    }

    @Override
    public void afterEach(ExtensionContext test) {
        try {
            send("YARD.AUDIT", "CHECK");
        } finally {
            send(shared, "YARD.DROP", test.getUniqueId());
        }
    }

    private static Jedis connect(URI yard) {
        return new Jedis(yard, 60_000);
    }

    private static Object send(URI yard, String command, String... arguments) {
        try (Jedis jedis = connect(yard)) {
            return jedis.sendCommand(command::getBytes, arguments);
        }
    }
}
