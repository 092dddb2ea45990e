package dev.lockyard.internal.server;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Where a yard is, and how to log in. */
public final class Endpoints {
    public final List<Address> nodes;
    public final List<Address> sentinels;
    public final Address control;
    /** Empty if there is none. */
    public final String password;
    public final boolean isCluster;
    /** The name by which the Sentinels know their master; null if there are none. */
    public final String master;

    private final Map<String, String> variables;

    /** From the variables that the server sets. */
    public Endpoints(Map<String, String> variables) {
        this(variables, split(variables.get("LOCKYARD_NODES")), split(variables.get("LOCKYARD_SENTINEL")),
                new Address(variables.get("LOCKYARD_CONTROL")));
    }

    private Endpoints(Map<String, String> variables, List<Address> nodes, List<Address> sentinels, Address control) {
        this.variables = variables;
        this.nodes = nodes;
        this.sentinels = sentinels;
        this.control = control;
        password = variables.getOrDefault("REDIS_PASSWORD", "");
        isCluster = variables.get("SPRING_DATA_REDIS_CLUSTER_NODES") != null;
        master = variables.get("SPRING_DATA_REDIS_SENTINEL_MASTER");
    }

    /** Those of a private yard of the same server, from its answer to {@code YARD.ADDRESSES}. */
    public Endpoints ofPrivateYard(List<?> answer) {
        List<Address> privateNodes = parse((List<?>) answer.get(answer.indexOf("nodes") + 1));
        List<Address> privateSentinels = parse((List<?>) answer.get(answer.indexOf("sentinels") + 1));
        Object privateControl = answer.get(answer.indexOf("control") + 1);
        return new Endpoints(variables, privateNodes, privateSentinels,
                privateControl == null ? privateNodes.get(0) : new Address((String) privateControl));
    }

    /** With the password, if there is one. */
    public URI uri(Address node) {
        URI first = URI.create(variables.get("REDIS_URL"));
        String login = first.getRawUserInfo() == null ? "" : first.getRawUserInfo() + "@";
        return URI.create(first.getScheme() + "://" + login + node);
    }

    /** Every port that a client of this yard may be led to. */
    public List<Address> all() {
        List<Address> all = new ArrayList<>(nodes);
        all.addAll(sentinels);
        all.add(control);
        if (variables.get("REDIS_TLS_URL") != null) {
            URI tls = URI.create(variables.get("REDIS_TLS_URL"));
            all.add(new Address(tls.getHost() + ":" + tls.getPort()));
        }
        if (master != null) {
            all.add(replica());
        }
        return all;
    }

    private Address replica() {
        try (Control sentinel = new Control(sentinels.get(0), "")) {
            List<?> fields = (List<?>) ((List<?>) sentinel.send("SENTINEL", "REPLICAS", master)).get(0);
            return new Address((String) fields.get(fields.indexOf("name") + 1));
        }
    }

    private static List<Address> split(String commaSeparated) {
        return commaSeparated == null ? List.of() : parse(List.of(commaSeparated.split(",")));
    }

    private static List<Address> parse(List<?> texts) {
        List<Address> addresses = new ArrayList<>();
        for (Object text : texts) {
            addresses.add(new Address((String) text));
        }
        return List.copyOf(addresses);
    }
}
