package dev.lockyard.internal.hooks;

import dev.lockyard.internal.server.Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The addresses that are lockyard's. Any other server would answer {@code YARD.FROM}, and so shift every reply. */
public final class KnownServers {
    private static final Map<Integer, InetAddress> HOSTS_BY_PORT = new ConcurrentHashMap<>();
    private static final Map<Integer, Object> SERVERS_BY_PORT = new ConcurrentHashMap<>();
    private static final Object PARENTS_SERVER = new Object();

    private KnownServers() {}

    /** For a server that this JVM has started. */
    public static void add(Object server, List<Address> addresses) {
        for (Address address : addresses) {
            SERVERS_BY_PORT.put(address.port, server);
        }
        add(addresses);
    }

    public static void add(List<Address> addresses) {
        for (Address address : addresses) {
            HOSTS_BY_PORT.put(address.port, address.toSocketAddress().getAddress());
        }
    }

    /** Null if the address is not lockyard's. */
    static Object at(SocketAddress address) {
        if (!contains(address)) {
            return null;
        }
        return SERVERS_BY_PORT.getOrDefault(((InetSocketAddress) address).getPort(), PARENTS_SERVER);
    }

    static boolean contains(SocketAddress address) {
        if (!(address instanceof InetSocketAddress)) {
            return false;
        }
        InetSocketAddress given = (InetSocketAddress) address;
        InetAddress ours = HOSTS_BY_PORT.get(given.getPort());
        if (ours == null) {
            return false;
        }
        InetAddress host = given.isUnresolved()
                ? new InetSocketAddress(given.getHostString(), given.getPort()).getAddress()
                : given.getAddress();
        // A client that is given "localhost" may try ::1 before 127.0.0.1.
        return ours.equals(host) || host != null && host.isLoopbackAddress() && ours.isLoopbackAddress();
    }
}
