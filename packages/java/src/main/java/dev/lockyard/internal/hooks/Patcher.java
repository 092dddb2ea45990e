package dev.lockyard.internal.hooks;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.function.Predicate;

/**
 * Defines an edited copy of a class before its loader reads the original. Unlike an agent, that needs no flag, draws no
 * warning from the JVM, and leaves JaCoCo and Mockito to instrument the result as usual.
 */
final class Patcher {
    private Patcher() {}

    /**
     * Does nothing if the project lacks the class, and leaves it as it is if {@code edit} answers false.
     *
     * @param neighbour a class of the same package, which does not load the target. Only with one can it be defined.
     */
    static void patch(String target, String neighbour, Predicate<ClassEditor> edit) {
        ClassLoader loader = Patcher.class.getClassLoader();
        try (InputStream original = loader.getResourceAsStream(target.replace('.', '/') + ".class")) {
            if (original == null) {
                return;
            }
            ClassEditor editor = new ClassEditor(original.readAllBytes());
            if (!edit.test(editor)) {
                warn(target, "this version is unknown");
                return;
            }
            Class<?> host = Class.forName(target.substring(0, target.lastIndexOf('.') + 1) + neighbour, false, loader);
            // The edited class must find the hooks.
            Class.forName(Hooks.class.getName(), false, host.getClassLoader());
            MethodHandles.privateLookupIn(host, MethodHandles.lookup()).defineClass(editor.toBytes());
        } catch (IOException | ReflectiveOperationException | LinkageError | RuntimeException cause) {
            warn(target, cause.toString());
        }
    }

    private static void warn(String target, String reason) {
        System.err.println("lockyard: cannot hook " + target + " (" + reason + "). Findings may lack that client's"
                + " lines, and it may not be kept from other servers.");
    }
}
