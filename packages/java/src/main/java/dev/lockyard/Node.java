package dev.lockyard;

import dev.lockyard.internal.server.Address;
import dev.lockyard.internal.server.Endpoints;
import java.net.URI;
import java.time.Duration;
import java.util.List;

/** One of a yard's Redis servers. */
public final class Node {
    private final int number;
    private final Address address;
    private final URI uri;
    private final Staging staging;

    Node(int number, Endpoints endpoints, Staging staging) {
        if (number < 0 || number >= endpoints.nodes.size()) {
            throw new IllegalArgumentException("lockyard: there is no node " + number + " among "
                    + endpoints.nodes.size() + ". Nodes count from 0, and @Lockyard(nodes = ...) asks for more.");
        }
        this.number = number;
        this.address = endpoints.nodes.get(number);
        this.uri = endpoints.uri(address);
        this.staging = staging;
    }

    /** Its {@code redis://} URI, with the password if there is one. */
    public URI uri() {
        return uri;
    }

    /** The host of {@link #uri}. */
    public String host() {
        return address.host;
    }

    /** The port of {@link #uri}. */
    public int port() {
        return address.port;
    }

    /** Drops its clients, refuses connections, and loses its keys and scripts. */
    public void kill() {
        disturb("KILL");
    }

    /** Brings it back after {@link #kill}, empty. */
    public void start() {
        order("START");
    }

    /** It answers nothing, while its leases keep running out. */
    public void pause() {
        disturb("PAUSE");
    }

    /** Goes on after {@link #pause}. */
    public void resume() {
        order("RESUME");
    }

    /** Its replica stops following. */
    public void lag() {
        order("LAG");
    }

    /** Promotes its replica: drops the clients, and loses every write since {@link #lag}. */
    public void failover() {
        order("FAILOVER");
    }

    /** Moves this node's clock alone. */
    public void advance(Duration time) {
        staging.send("YARD.CLOCK", "ADVANCE", Long.toString(time.toMillis()), "NODE", Integer.toString(number));
    }

    /** Ends this key's lease on this node alone. False if it has none. */
    public boolean expire(String key) {
        return staging.ask("YARD.EXPIRE", key, "NODE", Integer.toString(number));
    }

    private void disturb(String how) {
        order(how);
        staging.afterTest(this::bringBack);
    }

    private void bringBack() {
        List<?> fields = (List<?>) ((List<?>) staging.send("YARD.NODE", "LIST")).get(number);
        if (fields.contains("killed")) {
            start();
        } else if (fields.contains("paused")) {
            resume();
        }
    }

    private void order(String what) {
        staging.send("YARD.NODE", what, Integer.toString(number));
    }
}
