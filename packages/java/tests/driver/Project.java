package driver;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A copy of tests/project outside the checkout, whose settings and environment all name the team's Redis. */
final class Project {
    static final Path DIST = Path.of(System.getProperty("dist")).toAbsolutePath().normalize();
    static final String LOCKYARD = DIST.resolve("lockyard").toString();
    static final List<String> QUICK_JVM = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

    private static final String BOOT = System.getProperty("boot");
    /** Only a run that hangs takes this long. */
    private static final int RUN_MINUTES_MAX = 10;

    final Path folder = Files.createTempDirectory("lockyard-java-");
    final TeamRedis teamRedis = new TeamRedis();

    Project() throws IOException {
        Path source = Path.of("tests/project");
        try (Stream<Path> files = Files.walk(source)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                write(source.relativize(file).toString(), Files.readString(file));
            }
        }
        // A local repository that shares all downloads, but lacks dev.lockyard, which must then come from dist/.
        Path shared = Path.of(System.getProperty("user.home"), ".m2", "repository");
        Path own = Files.createDirectory(folder.resolve("repository"));
        Files.createDirectories(shared.resolve("redis"));
        try (Stream<Path> groups = Files.list(shared)) {
            for (Path group : groups.filter(path -> !path.endsWith("dev")).toList()) {
                Files.createSymbolicLink(own.resolve(group.getFileName()), group);
            }
        }
    }

    /** Runs these goals, and fetches what {@link #launcher} needs. */
    Run build(String... goals) throws Exception {
        return maven(Stream.concat(Stream.of("dependency:build-classpath", "dependency:copy"), Stream.of(goals))
                .toArray(String[]::new));
    }

    Run maven(String... arguments) throws Exception {
        return run(mavenCommand(arguments), Map.of("MAVEN_OPTS", String.join(" ", QUICK_JVM)));
    }

    List<String> mavenCommand(String... arguments) {
        List<String> command = new ArrayList<>(List.of("mvn", "--batch-mode", "--no-transfer-progress", "-Pboot" + BOOT,
                "-Ddist=" + DIST, "-Dmaven.repo.local=" + folder.resolve("repository")));
        command.addAll(List.of(arguments));
        return command;
    }

    /** The command by which JUnit's console launcher runs these packages, or classes. */
    List<String> launcher(List<String> jvmOptions, String... selected) throws IOException {
        List<String> command = new ArrayList<>(List.of("java"));
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", "target/test-classes:target/classes:target/launcher/*:"
                + Files.readString(folder.resolve("target/class-path.txt"))));
        command.add("org.junit.platform.console.ConsoleLauncher");
        command.addAll(BOOT.equals("2") ? List.of() : List.of("execute"));
        command.addAll(List.of("--disable-banner", "--disable-ansi-colors", "--details=summary", "--fail-if-no-tests",
                "--include-engine=junit-jupiter", "--reports-dir=target/surefire-reports"));
        for (String name : selected) {
            command.add((name.endsWith("Test") ? "--select-class=" : "--select-package=") + name);
        }
        return command;
    }

    Run run(List<String> command, Map<String, String> variables) throws Exception {
        Path results = folder.resolve("target/surefire-reports");
        Path audits = folder.resolve("target/lockyard");
        Path log = folder.resolve("output.txt");
        delete(results);
        delete(audits);
        Files.createDirectories(audits);
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile())
                .redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("LOCKYARD"));
        builder.environment().putAll(Map.of(
                "TEAM_REDIS_PORT", Integer.toString(teamRedis.port()),
                "REDIS_URL", teamRedis.url(),
                "LOCKYARD_OPTIONS", "--report target/lockyard/audit-{pid}.json"));
        builder.environment().putAll(variables);
        long start = System.nanoTime();
        Process process = builder.start();
        if (!process.waitFor(RUN_MINUTES_MAX, TimeUnit.MINUTES)) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
        Duration time = Duration.ofNanos(System.nanoTime() - start);
        return Run.read(process.waitFor(), time, Files.readString(log), results, audits, teamRedis.takeSeen());
    }

    /** The one line of this class of the application that has the text, as in {@code Points.java:12}. */
    String place(String type, String text) throws IOException {
        Path file = folder.resolve("src/main/java/" + type + ".java");
        List<String> lines = Files.readAllLines(file);
        int[] found = IntStream.range(0, lines.size()).filter(index -> lines.get(index).contains(text)).toArray();
        assertEquals(1, found.length, text);
        return file.getFileName() + ":" + (found[0] + 1);
    }

    /** Makes both services write before they unlock. */
    void mend() throws IOException {
        String write = "redis.set(\"stock:\" + product, Integer.toString(left));";
        edit("app/OrderService", write, "");
        edit("app/OrderService", "stock(product) - 1;", "stock(product) - 1; " + write);
        edit("app/Points", "transaction.executeWithoutResult(status -> locked(customer, () ->",
                "locked(customer, () -> transaction.executeWithoutResult(status ->");
    }

    private void edit(String type, String from, String to) throws IOException {
        String name = "src/main/java/" + type + ".java";
        String source = Files.readString(folder.resolve(name));
        assertTrue(source.contains(from), from);
        write(name, source.replace(from, to));
    }

    void write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text);
    }

    void remove() throws IOException {
        teamRedis.close();
        delete(folder);
    }

    private static void delete(Path tree) throws IOException {
        if (Files.exists(tree)) {
            try (Stream<Path> paths = Files.walk(tree)) {
                for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(path);
                }
            }
        }
    }
}
