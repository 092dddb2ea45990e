package dev.lockyard.internal.hooks;

import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketAddress;

/** What the patched clients call. Nothing here names a client's classes, so it serves every version. */
public final class Hooks {
    private static final byte[] NOTHING = {};

    private Hooks() {}

    public static void beforeConnect(SocketAddress address, String client) {
        ConnectionGuard.checkAndRemember(client, address);
    }

    /** For a client that writes a command on the thread that asked for it. */
    public static void writeCaller(Socket socket, OutputStream output) {
        byte[] from = KnownServers.contains(socket.getRemoteSocketAddress()) ? Caller.describe() : null;
        if (from != null) {
            try {
                output.write(from);
            } catch (IOException broken) {
                // The command's own write comes next, and fails in the way that the client expects.
            }
        }
    }

    public static void noteCaller(Object command) {
        byte[] first = RedissonResends.firstCaller();
        ((Carrier) command).lockyardFrom(first == null ? Caller.describe() : first);
    }

    public static void copyCaller(Object to, Object from) {
        if (to instanceof Carrier) {
            ((Carrier) to).lockyardFrom(noted(from));
        }
    }

    /** The bytes that go before the command's own. */
    public static byte[] prefix(Object command, SocketAddress server) {
        byte[] from = noted(command);
        return from != null && KnownServers.contains(server) ? from : NOTHING;
    }

    public static void beforeTryLock(long waitTime) {
        RedissonWaits.note(waitTime);
    }

    public static void beforeReply(Object command) {
        RedissonResends.setBeingAnswered(noted(command));
    }

    public static void afterReply() {
        RedissonResends.setBeingAnswered(null);
    }

    private static byte[] noted(Object command) {
        return command instanceof Carrier ? ((Carrier) command).lockyardFrom() : null;
    }
}
