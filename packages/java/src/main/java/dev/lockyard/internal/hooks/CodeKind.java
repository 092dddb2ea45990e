package dev.lockyard.internal.hooks;

import java.security.CodeSource;
import java.util.List;
import java.util.regex.Pattern;

/** Whose code a class is. */
enum CodeKind {
    /** Built by the project under test. */
    APPLICATION,
    /** Built with the project's tests. */
    TESTS,
    /** A Redis client, and what wraps or pools one. */
    CLIENT,
    LIBRARY,
    /** The JDK, assertions and this package, which only pass a call on. */
    GLUE,
    /** Runs a step that was asked for earlier, and so not by the frames beyond it. */
    DEFERRED,
    /** JUnit's engine. No frame beyond it matters. */
    RUNNER;

    /** A folder of classes, or the jar of a sibling module where Maven or Gradle builds it. */
    private static final Pattern PROJECT_OUTPUT = Pattern.compile(".*/(|(target|build/libs)/[^/]+\\.jar)");

    /** Where Maven, Gradle, IntelliJ and Eclipse put the classes of tests. */
    private static final Pattern TEST_OUTPUT =
            Pattern.compile(".*/(test-classes|classes/\\w+/\\w*[tT]est\\w*|(out|bin)/test(/[^/]+)?)/");

    /** Reactive libraries, and Spring's commit, whose {@code EXEC} then keeps the line of the write that it queued. */
    private static final List<String> DEFERRING = List.of("reactor.", "io.reactivex.", "io.smallrye.mutiny.",
            "org.springframework.data.redis.core.RedisConnectionUtils$RedisTransactionSynchronizer");

    private static final List<String> CLIENTS = List.of("redis.clients.", "io.lettuce.", "org.redisson.", "io.netty.",
            "org.springframework.data.", "org.springframework.aop.", "org.apache.commons.pool2.", "org.mockito.");

    private static final ClassValue<CodeKind> KINDS = new ClassValue<>() {
        @Override
        protected CodeKind computeValue(Class<?> type) {
            return classify(type);
        }
    };

    static CodeKind of(Class<?> type) {
        return KINDS.get(type);
    }

    private static CodeKind classify(Class<?> type) {
        String name = type.getName();
        if (name.startsWith("org.junit.platform.") || name.startsWith("org.junit.jupiter.engine.")) {
            return RUNNER;
        }
        if (type.getClassLoader() == null || name.startsWith("org.junit.") || name.startsWith("dev.lockyard.")) {
            return GLUE;
        }
        if (DEFERRING.stream().anyMatch(name::startsWith)) {
            return DEFERRED;
        }
        CodeSource source = type.getProtectionDomain().getCodeSource();
        String path = source == null || source.getLocation() == null ? "" : source.getLocation().getPath();
        if (TEST_OUTPUT.matcher(path).matches()) {
            return TESTS;
        }
        if (PROJECT_OUTPUT.matcher(path).matches()) {
            return APPLICATION;
        }
        return CLIENTS.stream().anyMatch(name::startsWith) ? CLIENT : LIBRARY;
    }
}
