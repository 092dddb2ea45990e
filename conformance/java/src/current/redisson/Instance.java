package redisson;

import harness.Server;
import harness.Topology;
import harness.Waiting;
import java.time.Duration;
import java.util.function.Consumer;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.BaseConfig;
import org.redisson.config.Config;
import org.redisson.config.ConstantDelay;

/** A Redisson client, with small pools so that every test can afford new ones. */
record Instance(RedissonClient redisson) implements AutoCloseable {
    static Instance start(Server server, Consumer<Config> configure) {
        Config config = new Config().setThreads(2).setNettyThreads(2);
        locate(server, config)
                .setConnectTimeout(Waiting.PATIENCE_MS)
                .setTimeout(Waiting.PATIENCE_MS)
                .setSubscriptionTimeout(Waiting.PATIENCE_MS);
        configure.accept(config);
        return new Instance(Redisson.create(config));
    }

    private static BaseConfig<?> locate(Server server, Config config) {
        String address = server.uri().toString();
        return switch (server.topology()) {
            case CLUSTER_OF_THREE -> config.useClusterServers()
                    .addNodeAddress(address)
                    .setMasterConnectionMinimumIdleSize(1)
                    .setSlaveConnectionMinimumIdleSize(1);
            case SENTINEL -> config.useSentinelServers()
                    .addSentinelAddress(address)
                    .setMasterName(Topology.masterName())
                    .setScanInterval(200)
                    .setRetryDelay(new ConstantDelay(Duration.ofMillis(200)))
                    .setMasterConnectionMinimumIdleSize(1)
                    .setSlaveConnectionMinimumIdleSize(1);
            default -> config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(1);
        };
    }

    /** A client that lasts until the end of the test. */
    static RedissonClient open(Server server) {
        return server.closeAfterTest(start(server, config -> {})).redisson();
    }

    @Override
    public void close() {
        redisson.shutdown();
    }
}
