package harness;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.util.List;

/**
 * The harness's own connections to one topology, which last for the whole run. They are Lettuce's because
 * Jedis 2.9.0 cannot send a command it does not know.
 */
final class Observer implements AutoCloseable {
    private final RedisClient client = RedisClient.create();
    /** Null unless there are several nodes to route between. */
    private final RedisClusterClient router;

    /** One to each node, or to each Sentinel. */
    final List<RedisCommands<String, String>> nodes;
    /** Reaches any key. */
    final RedisClusterCommands<String, String> data;
    final Yard yard;

    Observer(Topology topology) {
        List<RedisURI> uris = topology.uris().stream().map(RedisURI::create).toList();
        nodes = uris.stream().map(uri -> client.connect(uri).sync()).toList();
        yard = new Yard(client.connect(RedisURI.create(topology.control())).sync());
        router = topology == Topology.CLUSTER_OF_THREE ? RedisClusterClient.create(client.getResources(), uris) : null;
        data = switch (topology) {
            case CLUSTER_OF_THREE -> router.connect().sync();
            case SENTINEL -> client.connect(Server.throughSentinels(topology.uris())).sync();
            default -> nodes.get(0);
        };
    }

    @Override
    public void close() {
        if (router != null) {
            router.shutdown();
        }
        client.shutdown();
    }
}
