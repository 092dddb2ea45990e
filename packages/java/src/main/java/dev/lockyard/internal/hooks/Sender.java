package dev.lockyard.internal.hooks;

/** Who asked for a command. */
public final class Sender {
    /** The encoded {@code YARD.FROM}. */
    final byte[] request;
    /** The server of the test that asked, or null if no test did. */
    final Object server;

    Sender(byte[] request, Object server) {
        this.request = request;
        this.server = server;
    }
}
