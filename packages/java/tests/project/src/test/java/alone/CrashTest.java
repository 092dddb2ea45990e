package alone;

import org.junit.jupiter.api.Test;

class CrashTest {
    @Test
    void haltsTheJvm() {
        ProcessHandle.current().children().forEach(child -> System.out.println("child " + child.pid()));
        Runtime.getRuntime().halt(1);
    }
}
