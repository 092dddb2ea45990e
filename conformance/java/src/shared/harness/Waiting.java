package harness;

import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/** Waits that end as soon as they can, and give up only long after a busy machine would have got there. */
public final class Waiting {
    public static final Duration PATIENCE = Duration.ofSeconds(30);
    public static final int PATIENCE_MS = (int) PATIENCE.toMillis();

    private Waiting() {}

    /** Retries after random pauses, so that a crowd of spinners neither marches in step nor starves the holder. */
    public static void spin(BooleanSupplier done) {
        for (int longestMs = 2; !done.getAsBoolean(); longestMs = Math.min(2 * longestMs, 128)) {
            try {
                Thread.sleep(1 + ThreadLocalRandom.current().nextInt(longestMs));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new AssertionError("interrupted while waiting", e);
            }
        }
    }

    public static void until(String event, BooleanSupplier happened) {
        assertTimeoutPreemptively(PATIENCE, () -> spin(happened), "waiting until " + event);
    }
}
