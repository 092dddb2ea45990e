package harness;

import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The kinds of server that the driver starts. The last three are there only on lockyard. */
public enum Topology {
    STANDALONE("REDIS_ADDRESS", "REDIS_ADDRESS"),
    CLUSTER("CLUSTER_ADDRESS", "CLUSTER_ADDRESS"),
    CLUSTER_OF_THREE("CLUSTER3_NODES", "CLUSTER3_NODES"),
    SENTINEL("SENTINEL_ADDRESSES", "SENTINEL_CONTROL"),
    REDLOCK("REDLOCK_NODES", "REDLOCK_CONTROL");

    private final String addressesVariable;
    private final String controlVariable;

    Topology(String addressesVariable, String controlVariable) {
        this.addressesVariable = addressesVariable;
        this.controlVariable = controlVariable;
    }

    public static String masterName() {
        return variable("SENTINEL_MASTER");
    }

    static boolean isLockyard() {
        return variable("SERVER_KIND").equals("lockyard");
    }

    /** The nodes, or the Sentinels. */
    List<URI> uris() {
        return urisIn(addressesVariable);
    }

    URI control() {
        return urisIn(controlVariable).get(0);
    }

    private static List<URI> urisIn(String name) {
        return Stream.of(variable(name).split(",")).map(address -> URI.create("redis://" + address)).toList();
    }

    private static String variable(String name) {
        return Objects.requireNonNull(System.getenv(name), name + " is not set");
    }
}
