package harness;

import java.net.URI;
import java.util.Objects;

/** The kinds of server that the driver starts, each named by an environment variable. */
public enum Topology {
    STANDALONE("REDIS_ADDRESS"),
    CLUSTER("CLUSTER_ADDRESS");

    private final String variable;

    Topology(String variable) {
        this.variable = variable;
    }

    URI uri() {
        return URI.create("redis://" + Objects.requireNonNull(System.getenv(variable), variable + " is not set"));
    }
}
