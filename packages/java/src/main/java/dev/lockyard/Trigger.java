package dev.lockyard;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The requests that a fault acts on. Narrow them, and then say what happens:
 *
 * <pre>{@code yard.after("SET").key("lock:*").disconnect();}</pre>
 *
 * <p>A fault acts once unless {@link #times} says otherwise. A test fails if one of its faults never acts.
 */
public final class Trigger {
    private final Staging staging;
    private final String moment;
    private final String command;
    private final List<String> conditions;

    Trigger(Staging staging, String moment, String command, List<String> conditions) {
        this.staging = staging;
        this.moment = moment;
        this.command = command;
        this.conditions = conditions;
    }

    /** Only requests with a key that matches. For {@code EXEC}, any key of the transaction. */
    public Trigger key(String glob) {
        return with("KEY", glob);
    }

    /** Only scripts whose source matches, to tell a release from a renewal. */
    public Trigger script(String glob) {
        return with("SCRIPT", glob);
    }

    /** Only from connections with this {@code CLIENT SETNAME}. */
    public Trigger client(String name) {
        return with("CLIENT", name);
    }

    /** Only requests to this node. */
    public Trigger node(int number) {
        return with("NODE", Integer.toString(number));
    }

    /** Lets this many pass first. */
    public Trigger skip(int count) {
        return with("SKIP", Integer.toString(count));
    }

    /** Acts this many times, which must be at least 1. */
    public Trigger times(int count) {
        if (count < 1) {
            throw new IllegalArgumentException("lockyard: times(" + count + ") never acts. For no limit: always()");
        }
        return with("TIMES", Integer.toString(count));
    }

    /** Acts every time, until the fault is closed or the test ends. */
    public Trigger always() {
        return with("TIMES", "0");
    }

    /** Ends the leases on the request's keys. */
    public Fault expire() {
        return add("EXPIRE");
    }

    /** Moves the yard's clock. */
    public Fault advance(Duration time) {
        return add("ADVANCE", Long.toString(time.toMillis()));
    }

    /** Makes the request wait this long, in real time. */
    public Fault delay(Duration time) {
        return add("DELAY", Long.toString(time.toMillis()));
    }

    /** Answers this error, such as {@code "LOADING try later"}. */
    public Fault error(String text) {
        return add("ERROR", text);
    }

    /** Closes the connection. After a command, that loses its reply. */
    public Fault disconnect() {
        return add("DISCONNECT");
    }

    /** Holds the request, and all behind it on its connection, until the pause is closed. */
    public Pause pause() {
        return new Pause(add("HOLD"));
    }

    private Trigger with(String condition, String value) {
        List<String> more = new ArrayList<>(conditions);
        more.addAll(List.of(condition, value));
        return new Trigger(staging, moment, command, more);
    }

    private Fault add(String... action) {
        List<String> rule = new ArrayList<>(List.of(moment, command));
        rule.addAll(List.of(action));
        rule.addAll(conditions);
        return new Fault(staging, rule);
    }
}
