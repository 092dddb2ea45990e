package dev.lockyard.internal.spring;

import dev.lockyard.internal.server.Address;
import dev.lockyard.internal.server.Endpoints;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;

/** Spring Boot's settings for Redis. The database is always 0, where a Yard and other processes look for the locks. */
final class BootSettings {
    private BootSettings() {}

    /** For code that reads the properties itself, as with {@code @Value}. */
    static PropertySource<?> overrides(Endpoints yard) {
        Address node = yard.nodes.get(0);
        Map<String, Object> values =
                new HashMap<>(Map.of("spring.redis.ssl", false, "spring.data.redis.ssl.enabled", false));
        for (String prefix : List.of("spring.redis.", "spring.data.redis.")) {
            values.put(prefix + "url", yard.uri(node).toString());
            values.put(prefix + "host", node.host);
            values.put(prefix + "port", node.port);
            values.put(prefix + "database", 0);
            values.put(prefix + "username", "");
            values.put(prefix + "password", yard.password);
            if (yard.isCluster) {
                values.put(prefix + "cluster.nodes", commaSeparated(yard.nodes));
            }
            if (yard.master != null) {
                values.put(prefix + "sentinel.master", yard.master);
                values.put(prefix + "sentinel.nodes", commaSeparated(yard.sentinels));
            }
        }
        return new MapPropertySource("lockyard", values);
    }

    /** Changes a bound {@code RedisProperties}: an override can replace a setting, but cannot take one away. */
    static void redirect(Object properties, Endpoints yard) {
        BeanWrapper settings = new BeanWrapperImpl(properties);
        settings.setPropertyValue("host", yard.nodes.get(0).host);
        settings.setPropertyValue("port", yard.nodes.get(0).port);
        settings.setPropertyValue("database", 0);
        settings.setPropertyValue("password", yard.password.isEmpty() ? null : yard.password);
        // Up to Boot 3.0, `ssl` is a switch and not a group.
        settings.setPropertyValue(settings.isWritableProperty("ssl") ? "ssl" : "ssl.enabled", false);
        clear(settings, "url", "username", "ssl.bundle", "masterreplica", "sentinel.username", "sentinel.password");
        if (!yard.isCluster) {
            clear(settings, "cluster");
        }
        if (yard.master == null) {
            clear(settings, "sentinel");
        }
    }

    private static void clear(BeanWrapper settings, String... names) {
        for (String name : names) {
            if (settings.isWritableProperty(name)) {
                settings.setPropertyValue(name, null);
            }
        }
    }

    private static String commaSeparated(List<Address> addresses) {
        return addresses.stream().map(Address::toString).collect(Collectors.joining(","));
    }
}
