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
        Object server = KnownServers.at(socket.getRemoteSocketAddress());
        try {
            if (server != null) {
                output.write(request(Caller.describe(), server));
            }
        } catch (IOException broken) {
            // The command's own write comes next, and fails in the way that the client expects.
        }
    }

    public static void noteCaller(Object command) {
        Sender first = RedissonResends.firstCaller();
        ((Carrier) command).lockyardFrom(first == null ? Caller.describe() : first);
    }

    public static void copyCaller(Object to, Object from) {
        if (to instanceof Carrier) {
            ((Carrier) to).lockyardFrom(noted(from));
        }
    }

    /** The bytes that go before the command's own. */
    public static byte[] prefix(Object command, SocketAddress address) {
        return request(noted(command), KnownServers.at(address));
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

    private static byte[] request(Sender sender, Object server) {
        if (sender == null || server == null) {
            return NOTHING;
        }
        if (sender.server != null && sender.server != server) {
            ConnectionGuard.rememberSharedClient();
        }
        return sender.request;
    }

    private static Sender noted(Object command) {
        return command instanceof Carrier ? ((Carrier) command).lockyardFrom() : null;
    }
}
