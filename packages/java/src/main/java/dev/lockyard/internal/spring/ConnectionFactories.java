package dev.lockyard.internal.spring;

import dev.lockyard.internal.hooks.ConnectionGuard;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.List;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;

/** Spring's connection factories connect at their first use. This stops one with another address before any test. */
final class ConnectionFactories {
    private ConnectionFactories() {}

    static void check(Object factory, String beanName) {
        DirectFieldAccessor fields = new DirectFieldAccessor(factory);
        Object chosen = fields.getPropertyValue("configuration");
        for (RedisNode node : nodes(chosen == null ? fields.getPropertyValue("standaloneConfig") : chosen)) {
            InetSocketAddress address = InetSocketAddress.createUnresolved(node.getHost(), node.getPort());
            ConnectionGuard.check("the bean '" + beanName + "'", address);
        }
    }

    /** Any other kind of configuration is stopped when it connects. */
    private static Collection<RedisNode> nodes(Object configuration) {
        if (configuration instanceof RedisClusterConfiguration) {
            return ((RedisClusterConfiguration) configuration).getClusterNodes();
        }
        if (configuration instanceof RedisSentinelConfiguration) {
            return ((RedisSentinelConfiguration) configuration).getSentinels();
        }
        if (configuration instanceof RedisStandaloneConfiguration) {
            RedisStandaloneConfiguration single = (RedisStandaloneConfiguration) configuration;
            return List.of(new RedisNode(single.getHostName(), single.getPort()));
        }
        return List.of();
    }
}
