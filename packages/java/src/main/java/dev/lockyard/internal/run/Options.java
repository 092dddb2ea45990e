package dev.lockyard.internal.run;

import dev.lockyard.Lockyard;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.platform.commons.support.AnnotationSupport;

/** What {@link Lockyard} asks for, on a test class or on a class around it. */
public final class Options {
    private static final ClassValue<Options> BY_CLASS = new ClassValue<>() {
        @Override
        protected Options computeValue(Class<?> type) {
            Optional<Lockyard> own = AnnotationSupport.findAnnotation(type, Lockyard.class);
            if (own.isPresent()) {
                return new Options(flags(own.get()), own.get().privateYard());
            }
            return type.getEnclosingClass() == null ? new Options(List.of(), false) : get(type.getEnclosingClass());
        }
    };

    public final List<String> flags;
    public final boolean privateYard;

    private Options(List<String> flags, boolean privateYard) {
        this.flags = flags;
        this.privateYard = privateYard;
    }

    public static Options of(Class<?> testClass) {
        return BY_CLASS.get(testClass);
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
