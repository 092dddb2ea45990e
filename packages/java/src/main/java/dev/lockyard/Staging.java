package dev.lockyard;

import dev.lockyard.internal.server.Control;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Sends one test's control commands, and remembers those that undo them, so that the next test starts clean. */
final class Staging {
    private final Control control;
    private final Deque<Runnable> undo = new ConcurrentLinkedDeque<>();

    Staging(Control control) {
        this.control = control;
    }

    Object send(String... words) {
        return control.send(words);
    }

    /** For a command that answers 1 or 0. */
    boolean ask(String... words) {
        return send(words).equals(1L);
    }

    void afterTest(Runnable action) {
        undo.push(action);
    }

    void undo() {
        for (Runnable action = undo.poll(); action != null; action = undo.poll()) {
            action.run();
        }
    }
}
