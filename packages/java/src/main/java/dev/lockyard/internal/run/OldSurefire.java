package dev.lockyard.internal.run;

import dev.lockyard.internal.server.Verdict;

/** Surefire 2, which Spring Boot has up to 3.0, ignores a failure that is no class's. It does heed the JVM's status. */
final class OldSurefire {
    private static final String MARKER = "/org/apache/maven/surefire/providerapi/SurefireProvider.class";

    private OldSurefire() {}

    static boolean isRunning() {
        return OldSurefire.class.getResource(MARKER) != null;
    }

    static void failTheBuild(String reason) {
        System.err.print(reason);
        Runtime runtime = Runtime.getRuntime();
        runtime.addShutdownHook(new Thread(() -> runtime.halt(Verdict.HAS_FINDINGS)));
    }
}
