package dev.lockyard.internal.run;

import dev.lockyard.internal.hooks.ClientPatches;
import dev.lockyard.internal.server.Verdict;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The servers of this JVM's tests: one for each set of flags, from its first use to the end of the run. */
public final class Run {
    /** Under {@code lockyard watch} the tests are meant to use their own Redis, so the package does nothing. */
    public static final boolean IS_ENABLED = !"false".equalsIgnoreCase(System.getProperty("lockyard.enabled"))
            && System.getenv().getOrDefault("LOCKYARD_WATCH", "").isEmpty();

    private static final Map<List<String>, Server> SERVERS = new LinkedHashMap<>();
    private static final List<Runnable> BEFORE_END = new ArrayList<>();
    private static int openSessions;

    private Run() {}

    public static synchronized Server server(List<String> flags) {
        Server server = SERVERS.get(flags);
        if (server == null) {
            // Spring comes here without a launcher, under JUnit 4.
            ClientPatches.install();
            server = new Server(flags);
            SERVERS.put(flags, server);
        }
        return server;
    }

    /** The action runs after the last test, while the servers are still up. */
    public static synchronized void beforeEnd(Runnable action) {
        BEFORE_END.add(action);
    }

    static synchronized void sessionOpened() {
        openSessions++;
    }

    static void sessionClosed() {
        synchronized (Run.class) {
            openSessions--;
        }
        endUnlessInSession();
    }

    /**
     * Stops the servers, and throws if there are findings that no test failed for. Within a session more tests may
     * follow: Surefire gives a fork one class at a time.
     */
    public static void endUnlessInSession() {
        List<Runnable> actions;
        List<Server> servers;
        synchronized (Run.class) {
            if (openSessions > 0) {
                return;
            }
            actions = List.copyOf(BEFORE_END);
            servers = List.copyOf(SERVERS.values());
            BEFORE_END.clear();
            SERVERS.clear();
        }
        actions.forEach(Runnable::run);
        stop(servers);
    }

    private static void stop(List<Server> servers) {
        StringBuilder text = new StringBuilder();
        boolean fails = false;
        for (Server server : servers) {
            Verdict verdict = server.stop();
            text.append(verdict.text);
            fails |= verdict.failsTheRun;
        }
        if (fails) {
            String reason = "lockyard fails this run:\n" + text;
            if (OldSurefire.isRunning()) {
                OldSurefire.failTheBuild(reason);
            }
            throw new AuditFailure(reason);
        }
        if (text.length() == 0 && !servers.isEmpty() && servers.get(0).hasOwnVerdict()) {
            text.append("lockyard audit: nothing was checked, because no test of this JVM used the server.\n");
        }
        System.out.print(text);
    }
}
