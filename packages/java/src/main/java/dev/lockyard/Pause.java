package dev.lockyard;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.function.Executable;

/**
 * Holds a request until a block ends, so that the test can look, or play a rival, at that very point:
 *
 * <pre>{@code
 * try (Pause commit = yard.before("EXEC").key("points:7").pause()) {
 *     commit.runUntilPaused(() -> points.award(7, 10));
 *     assertTrue(redisson.getLock("lock:points:7").isLocked());
 * }
 * }</pre>
 */
public final class Pause implements AutoCloseable {
    private final Fault hold;
    private CompletableFuture<Void> work;

    Pause(Fault hold) {
        this.hold = hold;
    }

    /** Starts the action on a new thread, and returns once a request is held. {@link #close} waits for its end. */
    public void runUntilPaused(Executable action) {
        if (work != null) {
            throw new IllegalStateException("lockyard: a pause runs one action. Open another pause for the next.");
        }
        work = start(action);
        hold.await(Fault.PATIENCE, work::isDone);
    }

    /** Waits until a request of some other thread is held. Fails the test after a minute. */
    public void await() {
        hold.await();
    }

    /** Lets the request go. Fails the test if the action of {@link #runUntilPaused} throws, or takes another minute. */
    @Override
    public void close() {
        hold.close();
        if (work != null) {
            try {
                work.orTimeout(Fault.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
            } catch (CompletionException failure) {
                Throwable cause = failure.getCause();
                throw new AssertionError("lockyard: the paused action failed: " + cause, cause);
            }
        }
    }

    private static CompletableFuture<Void> start(Executable action) {
        CompletableFuture<Void> end = new CompletableFuture<>();
        Thread thread = new Thread(() -> {
            try {
                action.execute();
                end.complete(null);
            } catch (Throwable failure) {
                end.completeExceptionally(failure);
            }
        }, "paused-action");
        thread.setDaemon(true);
        thread.start();
        return end;
    }
}
