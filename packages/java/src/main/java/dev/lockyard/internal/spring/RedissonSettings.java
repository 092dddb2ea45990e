package dev.lockyard.internal.spring;

import dev.lockyard.internal.server.Address;
import dev.lockyard.internal.server.Endpoints;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The {@code Config} of Redisson's starter, which may come from a file of its own. Its servers and login are replaced,
 * and its codec, watchdog and time-outs stay. It is changed by its fields, which differ less between versions than its
 * methods do.
 */
final class RedissonSettings {
    private static final String CUSTOMIZER = "org.redisson.spring.starter.RedissonAutoConfigurationCustomizer";
    private static final List<String> TOPOLOGIES = List.of("singleServerConfig", "clusterServersConfig",
            "sentinelServersConfig", "masterSlaveServersConfig", "replicatedServersConfig");
    private static final List<String> LOGIN =
            List.of("username", "password", "credentialsResolver", "sentinelUsername", "sentinelPassword");

    private RedissonSettings() {}

    /** The starter calls singletons that are registered like this after the application's own customizers. */
    static void addCustomizer(ConfigurableListableBeanFactory beans, Supplier<Endpoints> yard) {
        ClassLoader loader = beans.getBeanClassLoader();
        if (!ClassUtils.isPresent(CUSTOMIZER, loader)) {
            return;
        }
        Class<?> type = ClassUtils.resolveClassName(CUSTOMIZER, loader);
        Object identity = new Object();
        Object customizer = Proxy.newProxyInstance(loader, new Class<?>[] {type}, (self, method, arguments) -> {
            if (method.getDeclaringClass() == Object.class) {
                return method.getName().equals("equals") ? self == arguments[0] : method.invoke(identity);
            }
            redirect(arguments[0], yard.get());
            return null;
        });
        beans.registerSingleton(RedissonSettings.class.getName(), customizer);
    }

    private static void redirect(Object config, Endpoints yard) throws ReflectiveOperationException {
        Object servers;
        if (yard.isCluster) {
            servers = switchTopology(config, "useClusterServers");
            set(servers, "nodeAddresses", urls(yard.nodes));
        } else if (yard.master != null) {
            servers = switchTopology(config, "useSentinelServers");
            set(servers, "sentinelAddresses", urls(yard.sentinels));
            set(servers, "masterName", yard.master);
        } else {
            servers = switchTopology(config, "useSingleServer");
            set(servers, "address", urls(yard.nodes).get(0));
        }
        set(servers, "database", 0);
        resetLogin(config);
        resetLogin(servers);
        set(servers, "password", yard.password.isEmpty() ? null : yard.password);
    }

    /** Answers the settings of the topology that this method of Config chooses. */
    private static Object switchTopology(Object config, String choose) throws ReflectiveOperationException {
        DirectFieldAccessor fields = new DirectFieldAccessor(config);
        Object old = null;
        for (String topology : TOPOLOGIES) {
            old = old == null ? fields.getPropertyValue(topology) : old;
            fields.setPropertyValue(topology, null);
        }
        Object servers = config.getClass().getMethod(choose).invoke(config);
        if (old != null) {
            copySharedFields(old, servers);
        }
        return servers;
    }

    private static void copySharedFields(Object from, Object to) {
        ReflectionUtils.doWithFields(from.getClass(), field -> {
            if (field.getDeclaringClass().isInstance(to)) {
                ReflectionUtils.makeAccessible(field);
                field.set(to, field.get(from));
            }
        }, ReflectionUtils.COPYABLE_FIELDS);
    }

    private static void resetLogin(Object settings) {
        DirectFieldAccessor defaults = new DirectFieldAccessor(BeanUtils.instantiateClass(settings.getClass()));
        for (String name : LOGIN) {
            if (defaults.isReadableProperty(name)) {
                set(settings, name, defaults.getPropertyValue(name));
            }
        }
    }

    /** Does nothing if this version, or this topology, has no such field. */
    private static void set(Object settings, String name, Object value) {
        DirectFieldAccessor fields = new DirectFieldAccessor(settings);
        if (fields.isWritableProperty(name)) {
            fields.setPropertyValue(name, value);
        }
    }

    private static List<String> urls(List<Address> addresses) {
        return addresses.stream().map(address -> "redis://" + address).collect(Collectors.toList());
    }
}
