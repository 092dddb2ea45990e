package dev.lockyard.internal.spring;

import dev.lockyard.internal.server.Endpoints;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.InstantiationAwareBeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.core.env.PropertySource;

/** Points one Spring context at a yard, as its beans are made. */
final class Redirect implements InstantiationAwareBeanPostProcessor {
    private static final String BEAN_NAME = Redirect.class.getName();

    private final MutablePropertySources sources;
    private final Target target;

    /** The bean by which a context's redirect is found again. Spring would count a post-processor bean twice. */
    private static final class Target {
        Endpoints yard;
        PropertySource<?> overrides;
    }

    private Redirect(MutablePropertySources sources, Target target) {
        this.sources = sources;
        this.target = target;
    }

    static boolean isInstalled(ConfigurableApplicationContext context) {
        return context.getBeanFactory().containsSingleton(BEAN_NAME);
    }

    /** A second call changes the yard. */
    static void install(ConfigurableApplicationContext context, Endpoints yard) {
        ConfigurableListableBeanFactory beans = context.getBeanFactory();
        MutablePropertySources sources = context.getEnvironment().getPropertySources();
        Target target = isInstalled(context) ? (Target) beans.getSingleton(BEAN_NAME) : new Target();
        target.yard = yard;
        target.overrides = BootSettings.overrides(yard);
        sources.addFirst(target.overrides);
        if (!isInstalled(context)) {
            beans.registerSingleton(BEAN_NAME, target);
            beans.addBeanPostProcessor(new Redirect(sources, target));
            RedissonSettings.addCustomizer(beans, () -> target.yard);
        }
    }

    /** {@code @DynamicPropertySource} and its kin put themselves first, some of them while beans are being made. */
    @Override
    public Object postProcessBeforeInstantiation(Class<?> type, String name) {
        if (sources.precedenceOf(target.overrides) != 0) {
            sources.addFirst(target.overrides);
        }
        return null;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (isOneOf(bean, "org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory",
                "org.springframework.data.redis.connection.jedis.JedisConnectionFactory")) {
            ConnectionFactories.check(bean, name);
        }
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (isOneOf(bean, "org.springframework.boot.autoconfigure.data.redis.RedisProperties",
                "org.springframework.boot.data.redis.autoconfigure.DataRedisProperties")) {
            BootSettings.redirect(bean, target.yard);
        }
        return bean;
    }

    /** By name, because the project may lack these classes. */
    private static boolean isOneOf(Object bean, String first, String second) {
        for (Class<?> type = bean.getClass(); type != null; type = type.getSuperclass()) {
            if (type.getName().equals(first) || type.getName().equals(second)) {
                return true;
            }
        }
        return false;
    }
}
