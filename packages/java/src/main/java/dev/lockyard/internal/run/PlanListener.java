package dev.lockyard.internal.run;

import dev.lockyard.internal.hooks.ClientPatches;
import java.util.List;
import java.util.Optional;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestPlan;

/** The package's way in: every launcher loads this by itself, before it looks at a test class. */
public final class PlanListener implements TestExecutionListener {
    private static final String AUTODETECTION = "junit.jupiter.extensions.autodetection.";
    private static final String EXTENSION = "dev.lockyard.LockyardExtension";

    public PlanListener() {
        if (Run.IS_ENABLED) {
            ClientPatches.install();
        }
    }

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        if (!Run.IS_ENABLED) {
            return;
        }
        registerExtension(plan);
        try {
            Run.server(List.of()).exportVariables();
        } catch (RuntimeException failure) {
            // JUnit would only log it. The extension meets it again, and fails each class with it.
            System.err.println(failure.getMessage());
        }
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        // Only if Jupiter ran no test is there anything left to end.
        Run.endUnlessInSession();
    }

    /** Turns on Jupiter's detection of extensions. From JUnit 5.12, that can be limited to ours. */
    private static void registerExtension(TestPlan plan) {
        boolean wasOn = setting(plan, "enabled").map(Boolean::parseBoolean).orElse(false);
        String included = wasOn ? setting(plan, "include").orElse("*") : EXTENSION;
        boolean includesOurs = included.equals("*") || included.contains(EXTENSION);
        System.setProperty(AUTODETECTION + "enabled", "true");
        System.setProperty(AUTODETECTION + "include", includesOurs ? included : included + "," + EXTENSION);
        if (!setting(plan, "enabled").map(Boolean::parseBoolean).orElse(true)) {
            System.err.println("lockyard: the launcher turns off " + AUTODETECTION + "enabled, so only tests with"
                    + " @ExtendWith(LockyardExtension.class) fail on their findings.");
        }
    }

    private static Optional<String> setting(TestPlan plan, String name) {
        try {
            return plan.getConfigurationParameters().get(AUTODETECTION + name).map(String::trim);
        } catch (NoSuchMethodError oldLauncher) {
            // Surefire 2 brings a launcher of its own, which is older than the project's JUnit.
            return Optional.empty();
        }
    }
}
