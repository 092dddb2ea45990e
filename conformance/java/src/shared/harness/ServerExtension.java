package harness;

import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Runs around every test: empties the server before it, hands it a {@link Server}, and closes its
 * clients after it. Tests share the server, so they run one at a time.
 */
public final class ServerExtension implements BeforeEachCallback, AfterEachCallback, ParameterResolver {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(ServerExtension.class);

    /** Lasts for the whole run. It is Lettuce because Jedis 2.9.0 cannot send a command it does not know. */
    private record Observer(RedisClient client, RedisCommands<String, String> commands) implements AutoCloseable {
        static Observer connect(Topology topology) {
            RedisClient client = RedisClient.create(topology.uri().toString());
            return new Observer(client, client.connect().sync());
        }

        @Override
        public void close() {
            client.shutdown();
        }
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        RunsOn choice = context.getRequiredTestClass().getAnnotation(RunsOn.class);
        Topology topology = choice == null ? Topology.STANDALONE : choice.value();
        Observer observer =
                context.getRoot().getStore(NAMESPACE).computeIfAbsent(topology, Observer::connect, Observer.class);
        observer.commands().flushall();
        context.getStore(NAMESPACE).put(Server.class, new Server(topology.uri(), observer.commands()));
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        Server server = server(context);
        // Null when the server could not be reached, which has already failed the test.
        if (server != null) {
            server.closeClients();
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Server.class;
    }

    @Override
    public Server resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return server(context);
    }

    private static Server server(ExtensionContext context) {
        return context.getStore(NAMESPACE).get(Server.class, Server.class);
    }
}
