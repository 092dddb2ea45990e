package dev.lockyard;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/** A fault rule that is in force until it is closed, or its test ends. */
public final class Fault implements AutoCloseable {
    /** Only a test that has gone wrong waits this long. */
    static final Duration PATIENCE = Duration.ofSeconds(60);
    /** Other threads share the control connection, so a wait is made of short ones. */
    private static final String WAIT_SLICE_MILLIS = "20";

    private final Staging staging;
    private final String rule;
    private final String id;
    private final AtomicBoolean isClosed = new AtomicBoolean();

    Fault(Staging staging, List<String> rule) {
        List<String> command = new ArrayList<>(List.of("YARD.FAULT", "ADD"));
        command.addAll(rule);
        this.staging = staging;
        this.rule = String.join(" ", rule);
        this.id = staging.send(command.toArray(new String[0])).toString();
        staging.afterTest(this::close);
    }

    /** Waits until a request has met the fault. Fails the test after a minute. */
    public void await() {
        await(PATIENCE);
    }

    /** Waits until a request has met the fault. Fails the test after this long. */
    public void await(Duration limit) {
        await(limit, () -> false);
    }

    /** Removes the rule. */
    @Override
    public void close() {
        if (!isClosed.getAndSet(true)) {
            staging.send("YARD.FAULT", "DEL", id);
        }
    }

    void await(Duration limit, BooleanSupplier senderHasEnded) {
        long start = System.nanoTime();
        boolean isLastTry = false;
        while (!staging.ask("YARD.FAULT", "WAIT", id, WAIT_SLICE_MILLIS)) {
            if (isLastTry) {
                throw new AssertionError("lockyard: no request met the fault " + rule);
            }
            isLastTry = senderHasEnded.getAsBoolean()
                    || Thread.currentThread().isInterrupted()
                    || Duration.ofNanos(System.nanoTime() - start).compareTo(limit) > 0;
        }
    }
}
