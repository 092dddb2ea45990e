package staging;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import dev.lockyard.Yard;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ProcessBuilder.Redirect;
import org.junit.jupiter.api.Test;

class WorkerTest {
    @Test
    void contendsWithAProcessThatItStarts(Yard yard) throws Exception {
        yard.freezeClock();
        String java = System.getProperty("java.home") + "/bin/java";
        Process worker = new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "app.InvoiceLock")
                .redirectError(Redirect.INHERIT)
                .start();
        try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
            assertEquals("true", new BufferedReader(new InputStreamReader(worker.getInputStream())).readLine());
            assertFalse(lock.acquire());
            worker.getOutputStream().close();
            assertEquals(0, worker.waitFor());
            assertTrue(lock.acquire());
            assertTrue(lock.release());
        }
    }
}
