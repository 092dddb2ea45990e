package dev.lockyard.internal.hooks;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.HierarchyTraversalMode;

/** The methods that JUnit itself calls: tests, and their set-up and tear-down. */
public final class TestCode {
    static final String SETUP = "setup";
    private static final String TEST = "test";
    private static final String LAMBDA = "lambda$";
    private static final String KOTLIN_LAMBDA = "$lambda";
    /** Kotlin allows spaces and the like in a test's name, and replaces them in the names of its lambdas. */
    private static final Pattern NOT_IN_A_LAMBDAS_NAME = Pattern.compile("\\P{javaJavaIdentifierPart}");
    private static final List<Class<? extends Annotation>> FIXTURES =
            List.of(BeforeAll.class, BeforeEach.class, AfterEach.class, AfterAll.class);

    /** The origin of what a method sends, by its class and name. */
    private static final Map<Class<?>, Map<String, String>> ORIGINS = new ConcurrentHashMap<>();
    private static final AtomicLong TESTS_BEGUN = new AtomicLong();
    private static final ThreadLocal<Long> TEST_NUMBER = new ThreadLocal<>();
    private static final ThreadLocal<Object> TEST_SERVER = new ThreadLocal<>();

    private TestCode() {}

    public static void addClass(Class<?> testClass) {
        for (Class<? extends Annotation> fixture : FIXTURES) {
            for (Method method :
                    AnnotationSupport.findAnnotatedMethods(testClass, fixture, HierarchyTraversalMode.TOP_DOWN)) {
                add(method.getDeclaringClass(), method.getName(), SETUP);
            }
        }
        add(testClass, "<init>", SETUP);
        add(testClass, "<clinit>", SETUP);
    }

    /** To be called on the thread that runs the test. */
    public static void beginTest(Method test, Object server) {
        add(test.getDeclaringClass(), test.getName(), TEST);
        TEST_NUMBER.set(TESTS_BEGUN.incrementAndGet());
        TEST_SERVER.set(server);
    }

    /** The dynamic tests of one factory may share a lambda. */
    public static void beginDynamicTest() {
        TEST_NUMBER.set(TESTS_BEGUN.incrementAndGet());
    }

    public static void endTest() {
        TEST_SERVER.remove();
    }

    /** That of the test which this thread is running, or null. */
    static Object server() {
        return TEST_SERVER.get();
    }

    /** Tells apart the runs of one test method on this thread. */
    static long testNumber() {
        Long number = TEST_NUMBER.get();
        return number == null ? 0 : number;
    }

    static boolean isTestClass(Class<?> type) {
        return ORIGINS.containsKey(type);
    }

    /** {@code test} or {@code setup}, also for a lambda in such a method. Null for any other frame. */
    static String origin(StackWalker.StackFrame frame) {
        Map<String, String> byName = ORIGINS.get(frame.getDeclaringClass());
        return byName == null ? null : byName.get(enclosingMethod(frame.getMethodName()));
    }

    /** javac names a lambda in {@code sell} {@code lambda$sell$0}, and Kotlin {@code sell$lambda$0}. */
    static String enclosingMethod(String name) {
        int end = name.lastIndexOf('$');
        if (end < 0) {
            return name;
        } else if (name.startsWith(LAMBDA) && end > LAMBDA.length()) {
            return name.substring(LAMBDA.length(), end);
        }
        int suffix = name.indexOf(KOTLIN_LAMBDA);
        return suffix > 0 ? name.substring(0, suffix) : name;
    }

    private static void add(Class<?> type, String method, String origin) {
        Map<String, String> byName = ORIGINS.computeIfAbsent(type, unused -> new ConcurrentHashMap<>());
        byName.put(method, origin);
        byName.put(NOT_IN_A_LAMBDAS_NAME.matcher(method).replaceAll("_"), origin);
    }
}
