package redisson;

import harness.Server;
import harness.Waiting;
import java.util.function.Consumer;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** A Redisson client, with small pools so that every test can afford new ones. */
record Instance(RedissonClient redisson) implements AutoCloseable {
    static Instance start(Server server, Consumer<Config> configure) {
        Config config = new Config().setThreads(2).setNettyThreads(2);
        config.useSingleServer()
                .setAddress(server.uri().toString())
                .setConnectionMinimumIdleSize(1)
                .setConnectTimeout(Waiting.PATIENCE_MS)
                .setTimeout(Waiting.PATIENCE_MS)
                .setSubscriptionTimeout(Waiting.PATIENCE_MS);
        configure.accept(config);
        return new Instance(Redisson.create(config));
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
