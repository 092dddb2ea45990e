package driver;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** What the package adds to a run of JUnit, over the same run on a plain lockyard with no audit. */
public final class Benchmark {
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

    /** In milliseconds. The CPU time is that of all processes, the server's too. */
    private record Time(double wall, double cpu) {}

    private Benchmark() {}

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        Project project = new Project();
        try {
            project.mend();
            Files.delete(project.folder.resolve("src/test/resources/junit-platform.properties"));
            writeSuite(project, "one", 1);
            writeSuite(project, "thousand", 1000);
            requireSuccess(project.build("test", "-Dtest=one/*Test"));
            compare(project, "1 test, by the console launcher", project.launcher(List.of(), "one"), rounds);
            compare(project, "1,000 tests, by the console launcher", project.launcher(List.of(), "thousand"), rounds);
            compare(project, "1,000 tests, by Maven",
                    project.mavenCommand("--offline", "surefire:test", "-Dtest=thousand/*Test", "-DargLine="), rounds);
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

    /** The two take turns, so that a change in the machine's speed reaches both. */
    private static void compare(Project project, String title, List<String> command, int rounds) throws Exception {
        List<String> plainCommand = new ArrayList<>(command);
        plainCommand.add(1, "-Dlockyard.enabled=false");
        plainCommand.addAll(0, List.of(Project.LOCKYARD, "run", "--"));
        List<Time> plain = new ArrayList<>();
        List<Time> packaged = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            plain.add(measure(project, plainCommand));
            packaged.add(measure(project, command));
        }
        System.out.println(title);
        print("wall", median(plain, Time::wall), median(packaged, Time::wall));
        print("CPU", median(plain, Time::cpu), median(packaged, Time::cpu));
    }

    private static Time measure(Project project, List<String> command) throws Exception {
        double cpuBefore = childrenCpu();
        Run run = project.run(command, Map.of("LOCKYARD_OPTIONS", ""));
        requireSuccess(run);
        return new Time(run.time().toMillis(), childrenCpu() - cpuBefore);
    }

    /** From cutime and cstime, which Linux counts in hundredths of a second. */
    private static double childrenCpu() throws Exception {
        String[] fields = Files.readString(Path.of("/proc/self/stat")).split(" ");
        return 10.0 * (Long.parseLong(fields[15]) + Long.parseLong(fields[16]));
    }

    private static void requireSuccess(Run run) {
        if (run.status() != 0 || run.tests().isEmpty()) {
            throw new IllegalStateException(run.output());
        }
    }

    private static double median(List<Time> times, ToDoubleFunction<Time> clock) {
        return times.stream().mapToDouble(clock).sorted().toArray()[times.size() / 2];
    }

    private static void print(String clock, double plain, double packaged) {
        System.out.printf("  %-4s  plain %5.0f ms  package %5.0f ms  added %+5.0f ms (%+.0f%%)%n",
                clock, plain, packaged, packaged - plain, 100 * (packaged - plain) / plain);
    }
}
