package dev.lockyard.internal.spring;

import dev.lockyard.internal.run.Options;
import dev.lockyard.internal.run.Run;
import java.util.List;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.test.annotation.DirtiesContext.HierarchyMode;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.cache.DefaultCacheAwareContextLoaderDelegate;

/** Points each context that Spring makes for a test class at that class's server. */
public final class TestContextCustomizerFactory implements ContextCustomizerFactory {
    @Override
    public ContextCustomizer createContextCustomizer(Class<?> testClass, List<ContextConfigurationAttributes> unused) {
        if (!Run.IS_ENABLED) {
            return null;
        }
        Options options = Options.of(testClass);
        if (options.privateYard) {
            throw new IllegalStateException("lockyard: " + testClass.getName() + " cannot have privateYard = true,"
                    + " because its Spring context outlives each test and stays connected to one yard.");
        }
        return new Customizer(options.flags);
    }

    /** Spring shares a context between classes whose customizers are equal. */
    private static final class Customizer implements ContextCustomizer {
        private final List<String> flags;

        Customizer(List<String> flags) {
            this.flags = flags;
        }

        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration merged) {
            Redirect.install(context, Run.server(flags).endpoints());
            // Spring would close it as the JVM exits. Its beans must release their locks before the verdict.
            Run.beforeEnd(() ->
                    new DefaultCacheAwareContextLoaderDelegate().closeContext(merged, HierarchyMode.EXHAUSTIVE));
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Customizer && flags.equals(((Customizer) other).flags);
        }

        @Override
        public int hashCode() {
            return flags.hashCode();
        }
    }
}
