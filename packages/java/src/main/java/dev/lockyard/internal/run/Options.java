package dev.lockyard.internal.run;

import dev.lockyard.Lockyard;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** What {@link Lockyard} asks for, on a test class or on a class around it. */
public final class Options {
    private static final Options DEFAULTS = new Options(List.of(), false);
    private static final Map<Class<?>, Class<?>> RUNS_IN = new ConcurrentHashMap<>();
    private static final ClassValue<Optional<Options>> OWN = new ClassValue<>() {
        @Override
        protected Optional<Options> computeValue(Class<?> type) {
            return AnnotationSupport.findAnnotation(type, Lockyard.class)
                    .map(own -> new Options(flags(own), own.privateYard()));
        }
    };

    public final List<String> flags;
    public final boolean privateYard;

    private Options(List<String> flags, boolean privateYard) {
        this.flags = flags;
        this.privateYard = privateYard;
    }

    public static Options of(Class<?> testClass) {
        if (testClass == null) {
            return DEFAULTS;
        }
        return OWN.get(testClass).orElseGet(() -> of(RUNS_IN.getOrDefault(testClass, testClass.getEnclosingClass())));
    }

    public static Options of(ExtensionContext context) {
        return of(context.getTestClass().orElse(null));
    }

    /** A nested class that is inherited runs inside a class that is not around it in the source. */
    public static void noteNesting(ExtensionContext context) {
        context.getParent().flatMap(ExtensionContext::getTestClass)
                .ifPresent(outer -> RUNS_IN.put(context.getRequiredTestClass(), outer));
    }

    private static List<String> flags(Lockyard annotation) {
        List<String> flags = new ArrayList<>();
        if (annotation.nodes() != 1) {
            flags.addAll(List.of("--nodes", Integer.toString(annotation.nodes())));
        }
        for (String allowed : annotation.allow()) {
            flags.addAll(List.of("--audit-allow", allowed));
        }
        for (String guard : annotation.guard()) {
            flags.addAll(List.of("--audit-guard", guard));
        }
        flags.addAll(List.of(annotation.flags()));
        return List.copyOf(flags);
    }
}
