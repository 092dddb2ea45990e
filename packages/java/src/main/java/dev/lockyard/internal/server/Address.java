package dev.lockyard.internal.server;

import java.net.InetSocketAddress;

/** A {@code host:port}, as the server prints it. */
public final class Address {
    public final String host;
    public final int port;

    public Address(String text) {
        int colon = text.lastIndexOf(':');
        host = text.substring(0, colon);
        port = Integer.parseInt(text.substring(colon + 1));
    }

    public InetSocketAddress toSocketAddress() {
        return new InetSocketAddress(host, port);
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
