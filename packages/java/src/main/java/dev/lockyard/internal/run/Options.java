package dev.lockyard.internal.run;

import dev.lockyard.Lockyard;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** What {@link Lockyard} asks for, on a test class or on a class around it. */
public final class Options {
    private static final Options DEFAULTS = new Options(List.of(), false);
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
        return testClass == null ? DEFAULTS : OWN.get(testClass).orElseGet(() -> of(testClass.getEnclosingClass()));
    }

    /** A nested class that is inherited runs inside a class that is not around it in the source. */
    public static Options of(ExtensionContext context) {
        for (ExtensionContext at = context; at.getTestClass().isPresent(); at = at.getParent().orElseThrow()) {
            Optional<Options> own = OWN.get(at.getRequiredTestClass());
            if (own.isPresent()) {
                return own.get();
            }
        }
        return of(context.getTestClass().orElse(null));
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
