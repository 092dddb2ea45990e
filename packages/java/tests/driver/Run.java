package driver;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.Gson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/**
 * How one run of the project's tests ended.
 *
 * @param tests why each test failed, or the empty text, by a name such as {@code app.PointsTest.awards}
 * @param pages how many HTML reports are in the build's folder
 */
record Run(int status, Duration time, String output, Map<String, String> tests, List<Report> reports, int pages,
        List<String> atTeamRedis) {
    record Report(String outcome, List<Finding> findings) {}

    record Finding(String rule, String key, int count, List<String> tests, List<Site> sites, List<Event> events) {}

    record Event(String command, List<Site> sites) {}

    record Site(String file, int line, String thread) {
        String place() {
            return file + ":" + line;
        }
    }

    static Run read(int status, Duration time, String output, Path results, Path audits, List<String> atTeamRedis)
            throws Exception {
        Map<String, String> tests = new TreeMap<>();
        for (Path file : files(results, ".xml")) {
            NodeList cases = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(file.toFile())
                    .getElementsByTagName("testcase");
            for (int index = 0; index < cases.getLength(); index++) {
                Element test = (Element) cases.item(index);
                String name = test.getAttribute("name").replaceAll("[({].*[)}]", "");
                tests.put(test.getAttribute("classname") + "." + name, fault(test));
            }
        }
        List<Report> reports = new ArrayList<>();
        for (Path file : files(audits, ".json")) {
            reports.add(new Gson().fromJson(Files.readString(file), Report.class));
        }
        return new Run(status, time, output, tests, reports, files(audits, ".html").size(), atTeamRedis);
    }

    Set<String> failed() {
        return tests.keySet().stream().filter(name -> !tests.get(name).isEmpty()).collect(Collectors.toSet());
    }

    List<Finding> findings() {
        return reports.stream().flatMap(report -> report.findings().stream()).toList();
    }

    /** That this many tests have a name that starts so, and that they passed. */
    void assertPassed(String prefix, int count) {
        List<String> faults = tests.keySet().stream().filter(name -> name.startsWith(prefix)).map(tests::get).toList();
        assertEquals("", String.join("", faults));
        assertEquals(count, faults.size(), output);
    }

    void assertFailed(String test, String... explanation) {
        assertTrue(tests.containsKey(test), () -> test + " is not in " + tests.keySet() + "\n" + output);
        for (String part : explanation) {
            assertTrue(tests.get(test).contains(part), () -> test + " lacks '" + part + "':\n" + tests.get(test));
        }
    }

    private static String fault(Element test) {
        for (String kind : List.of("failure", "error", "skipped")) {
            if (test.getElementsByTagName(kind).item(0) instanceof Element fault) {
                return kind + ": " + fault.getAttribute("message") + "\n" + fault.getTextContent();
            }
        }
        return "";
    }

    private static List<Path> files(Path folder, String ending) throws IOException {
        if (!Files.exists(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> file.toString().endsWith(ending)).toList();
        }
    }
}
