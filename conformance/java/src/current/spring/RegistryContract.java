package spring;

import contract.Client;
import contract.ReentryContract;
import contract.RenewalContract;
import contract.StrangerContract;
import contract.WaiterContract;
import harness.Server;
import java.time.Duration;
import java.util.function.Consumer;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/** Spring Integration's RedisLockRegistry, in either of its modes. */
interface RegistryContract
        extends StrangerContract<RegistryLock>,
                RenewalContract<RegistryLock>,
                ReentryContract<RegistryLock>,
                WaiterContract<RegistryLock> {
    String REGISTRY = "locks";

    RedisLockType mode();

    @Override
    default boolean waitersSubscribe() {
        return mode() == RedisLockType.PUB_SUB_LOCK;
    }

    @Override
    default String key() {
        return REGISTRY + ":" + NAME;
    }

    @Override
    default Client<RegistryLock> connect(Server server) {
        return connect(server, registry -> {});
    }

    default Client<RegistryLock> connect(Server server, Consumer<RedisLockRegistry> configure) {
        Connections connections = Connections.overLettuce(server);
        RedisLockRegistry registry = new RedisLockRegistry(connections.factory(), REGISTRY, LONG_LEASE);
        registry.setRedisLockType(mode());
        registry.setIdleBetweenTries(Duration.ofMillis(10));
        // The registry stops its own executor before it unsubscribes, and logs each message that comes between.
        registry.setExecutor(new SimpleAsyncTaskExecutor());
        configure.accept(registry);
        return new Client<>((name, lease) -> new RegistryLock(registry, name, lease), () -> {
            registry.destroy();
            connections.close();
        });
    }
}
