package dev.lockyard.internal.spring;

import dev.lockyard.internal.hooks.ClientPatches;
import dev.lockyard.internal.hooks.KnownServers;
import dev.lockyard.internal.run.Run;
import dev.lockyard.internal.server.Endpoints;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/** Points at the tests' server a {@code SpringApplication} that a test starts itself, in this process or another. */
public final class ApplicationInitializer implements ApplicationContextInitializer<ConfigurableApplicationContext> {
    @Override
    public void initialize(ConfigurableApplicationContext context) {
        if (Run.IS_ENABLED && System.getenv("LOCKYARD_NODES") != null && !Redirect.isInstalled(context)) {
            Endpoints yard = new Endpoints(System.getenv());
            // In a process that a test started, nothing has done these yet.
            KnownServers.add(yard.all());
            ClientPatches.install();
            Redirect.install(context, yard);
        }
    }
}
