package harness;

import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Runs around every test: empties the server before it, hands it a {@link Server}, and closes its
 * clients after it. On lockyard the test then fails unless the auditor found just what the test said it
 * would. Tests share the server, so they run one at a time.
 */
public final class ServerExtension implements BeforeEachCallback, AfterEachCallback, ParameterResolver {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(ServerExtension.class);

    @Override
    public void beforeEach(ExtensionContext context) {
        RunsOn choice = context.getRequiredTestClass().getAnnotation(RunsOn.class);
        Topology topology = choice == null ? Topology.STANDALONE : choice.value();
        Observer observer =
                context.getRoot().getStore(NAMESPACE).computeIfAbsent(topology, Observer::new, Observer.class);
        if (Topology.isLockyard()) {
            String test = context.getRequiredTestClass().getName() + "." + context.getRequiredTestMethod().getName();
            // The libraries use one key in many ways, and the auditor must work out each of them by itself.
            observer.yard.send("YARD.AUDIT RESET");
            observer.yard.send("YARD.RESET " + test);
        } else {
            observer.data.flushall();
        }
        context.getStore(NAMESPACE).put(Server.class, new Server(topology, observer));
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        Server server = server(context);
        // Null when the server could not be reached, which has already failed the test.
        if (server != null) {
            server.closeClients();
            if (Topology.isLockyard()) {
                server.yard().send("YARD.AUDIT CHECK");
            }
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
