package dev.lockyard.internal.hooks;

import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.atomic.AtomicReference;

/** Keeps the clients away from any Redis but lockyard. */
public final class ConnectionGuard {
    private static final String OPT_OUT = "lockyard.allowOtherServers";
    private static final AtomicReference<IllegalStateException> UNREPORTED = new AtomicReference<>();

    private ConnectionGuard() {}

    /** Throws if {@code who} must not connect there. */
    public static void check(String who, SocketAddress address) {
        if (KnownServers.contains(address) || Boolean.getBoolean(OPT_OUT)) {
            return;
        }
        throw new IllegalStateException("lockyard stopped " + who + " from connecting to " + describe(address)
                + ", which is not the tests' server. That address is in code, or in a setting that lockyard does not"
                + " know. Take it from REDIS_URL, from a Yard parameter, or from Spring's spring.data.redis.host and"
                + " .port (spring.redis.* in Boot 2). If the tests are meant to use that server, pass -D" + OPT_OUT
                + "=true.");
    }

    /** Also keeps the refusal for {@link #throwIfRefused}, because clients and applications swallow exceptions. */
    static void checkAndRemember(String who, SocketAddress address) {
        try {
            check(who, address);
        } catch (IllegalStateException refusal) {
            UNREPORTED.compareAndSet(null, refusal);
            throw refusal;
        }
    }

    /** The command has gone to a server on which its test is not marked, and whose options are not the test's. */
    static void rememberSharedClient() {
        UNREPORTED.compareAndSet(null, new IllegalStateException("lockyard: this test used a client that is connected"
                + " to the server of another test class, whose @Lockyard options differ. Give each class a client of"
                + " its own, or set the options for all tests in $LOCKYARD_OPTIONS."));
    }

    /** Throws if a connection was refused, or a client was shared, since the last call. */
    public static void throwIfRefused() {
        IllegalStateException refusal = UNREPORTED.getAndSet(null);
        if (refusal != null) {
            IllegalStateException copy = new IllegalStateException(refusal.getMessage());
            copy.setStackTrace(refusal.getStackTrace());
            throw copy;
        }
    }

    private static String describe(SocketAddress address) {
        if (address instanceof InetSocketAddress) {
            return ((InetSocketAddress) address).getHostString() + ":" + ((InetSocketAddress) address).getPort();
        }
        return String.valueOf(address);
    }
}
