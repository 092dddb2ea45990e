package driver;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What the package adds to a run of JUnit, over the same run on a plain lockyard with no audit. */
public final class Benchmark {
    private static final String COMPARE_RUNS = Path.of("../compare-runs").toAbsolutePath().toString();
    private static final int TESTS_PER_CLASS = 50;
    private static final String CLASS = """
            package %s;

            import static org.junit.jupiter.api.Assertions.*;
            import org.junit.jupiter.api.*;
            import redis.clients.jedis.Jedis;

            class Part%dTest {
                static final Jedis REDIS = new Jedis(java.net.URI.create(System.getenv("REDIS_URL")));
                final app.OrderService orders = new app.OrderService(REDIS);
            %s}
            """;
    private static final String TEST = """
                @Test
                void sells%1$d() {
                    REDIS.set("stock:%1$d", "5");
                    assertTrue(orders.sell(%1$d));
                    assertEquals(4, orders.stock(%1$d));
                }
            """;

    private Benchmark() {}

    public static void main(String[] arguments) throws Exception {
        String seconds = arguments[0];
        String runner = arguments[1];
        if (!List.of("console", "maven").contains(runner)) {
            throw new IllegalArgumentException("'" + runner + "' is neither console nor maven");
        }
        Project project = new Project();
        try {
            project.mend();
            Files.delete(project.folder.resolve("src/test/resources/junit-platform.properties"));
            writeSuite(project, "one", 1);
            writeSuite(project, "thousand", 1000);
            requireSuccess(project.build("test", "-Dtest=one/*Test"));
            List<String> comparison = new ArrayList<>(List.of(COMPARE_RUNS, seconds, runner));
            for (String suite : List.of("one", "thousand")) {
                List<String> command = runner.equals("console")
                        ? project.launcher(List.of(), suite)
                        : project.mavenCommand("--offline", "surefire:test", "-DargLine=",
                                "-Dtest=" + suite + "/*Test");
                comparison.addAll(List.of(forShell(onPlainLockyard(command)), forShell(command)));
            }
            Run run = project.run(comparison, Map.of("LOCKYARD_OPTIONS", ""));
            requireSuccess(run);
            System.out.print(run.output());
        } finally {
            project.remove();
        }
    }

    private static void writeSuite(Project project, String name, int size) throws Exception {
        for (int first = 0; first < size; first += TESTS_PER_CLASS) {
            StringBuilder tests = new StringBuilder();
            for (int number = first; number < Math.min(size, first + TESTS_PER_CLASS); number++) {
                tests.append(TEST.formatted(number));
            }
            project.write("src/test/java/" + name + "/Part" + first + "Test.java", CLASS.formatted(name, first, tests));
        }
    }

    private static List<String> onPlainLockyard(List<String> command) {
        List<String> plain = new ArrayList<>(command);
        plain.add(1, "-Dlockyard.enabled=false");
        plain.addAll(0, List.of(Project.LOCKYARD, "run", "--"));
        return plain;
    }

    private static String forShell(List<String> command) {
        return command.stream().map(word -> "'" + word.replace("'", "'\\''") + "'").collect(Collectors.joining(" "));
    }

    private static void requireSuccess(Run run) {
        if (run.status() != 0 || run.tests().isEmpty()) {
            throw new IllegalStateException(run.output());
        }
    }
}
