package dev.lockyard.internal.server;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.Socket;

/** A connection for {@code YARD.*} commands. Threads may share it. */
public final class Control implements AutoCloseable {
    private final Socket socket = new Socket(Proxy.NO_PROXY);
    private final InputStream input;

    public Control(Address address, String password) {
        try {
            socket.connect(address.toSocketAddress());
            socket.setTcpNoDelay(true);
            input = new BufferedInputStream(socket.getInputStream());
        } catch (IOException cause) {
            throw new UncheckedIOException("lockyard: cannot connect to " + address, cause);
        }
        if (!password.isEmpty()) {
            send("AUTH", password);
        }
    }

    public synchronized Object send(String... words) {
        try {
            socket.getOutputStream().write(Resp.request(words));
            return Resp.reply(input);
        } catch (IOException cause) {
            throw new UncheckedIOException("lockyard: the server did not answer " + words[0], cause);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
