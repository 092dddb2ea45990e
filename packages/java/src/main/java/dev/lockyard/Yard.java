package dev.lockyard;

import dev.lockyard.internal.server.Address;
import dev.lockyard.internal.server.Endpoints;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The server of a test. Declare it as a parameter of the test, or of its set-up.
 *
 * <p>When the test ends, its faults are removed, its nodes are brought back, and a clock that it froze runs again. Keys
 * stay. A command that the server refuses throws {@link IllegalStateException}, with the reason.
 */
public final class Yard {
    private final Endpoints endpoints;
    private final Staging staging;

    Yard(Endpoints endpoints, Staging staging) {
        this.endpoints = endpoints;
        this.staging = staging;
    }

    /** The first node's {@code redis://} URI, with the password if there is one. */
    public URI uri() {
        return node(0).uri();
    }

    /** The first node's host. */
    public String host() {
        return node(0).host();
    }

    /** The first node's port. */
    public int port() {
        return node(0).port();
    }

    /** Nodes are numbered from 0. */
    public Node node(int number) {
        return new Node(number, endpoints, staging);
    }

    /** All the nodes, in order. */
    public List<Node> nodes() {
        return IntStream.range(0, endpoints.nodes.size()).mapToObj(this::node).collect(Collectors.toUnmodifiableList());
    }

    /** The {@code host:port} of each Sentinel, under {@code --sentinel}. */
    public List<String> sentinels() {
        return endpoints.sentinels.stream().map(Address::toString).collect(Collectors.toUnmodifiableList());
    }

    /** Stops the server's clock, so that no lease ends by itself. */
    public void freezeClock() {
        staging.send("YARD.CLOCK", "FREEZE");
        staging.afterTest(this::resumeClock);
    }

    /** Lets the clock run on, with no jump. */
    public void resumeClock() {
        staging.send("YARD.CLOCK", "RESUME");
    }

    /** Moves the server's clock forward, and returns once all that fell due has happened. The JVM's does not move. */
    public void advance(Duration time) {
        staging.send("YARD.CLOCK", "ADVANCE", Long.toString(time.toMillis()));
    }

    /** Ends this key's lease now, as if it had run out. False if it has none. */
    public boolean expire(String key) {
        return staging.ask("YARD.EXPIRE", key);
    }

    /** Ends the lease of one field of a hash. False if it has none. */
    public boolean expire(String key, String field) {
        return staging.ask("YARD.EXPIRE", key, "FIELD", field);
    }

    /** Starts a fault that acts before this command runs. {@code EVAL} is any script, and {@code *} any command. */
    public Trigger before(String command) {
        return new Trigger(staging, "BEFORE", command, List.of());
    }

    /** Starts a fault that acts after this command has run, and before its reply. */
    public Trigger after(String command) {
        return new Trigger(staging, "AFTER", command, List.of());
    }

    /** The test provokes a finding of this rule, such as {@code lease-overrun}, and fails unless it comes. */
    public void expect(String rule) {
        staging.send("YARD.AUDIT", "EXPECT", rule);
    }

    /** As {@link #expect(String)}, on keys that match the glob. */
    public void expect(String rule, String keyGlob) {
        staging.send("YARD.AUDIT", "EXPECT", rule, "KEY", keyGlob);
    }
}
