package dev.lockyard.internal.hooks;

import java.io.IOException;
import java.io.InputStream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.tree.ClassNode;

/** Reads the user's classes for what reflection does not show: their files and lines. */
final class ClassFiles {
    private ClassFiles() {}

    /** Empty if the class has no file, or is for a newer Java than ASM knows. A command must go out all the same. */
    static ClassNode read(Class<?> type) {
        ClassNode node = new ClassNode();
        try (InputStream bytes = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            new ClassReader(bytes).accept(node, ClassReader.SKIP_FRAMES);
            return node;
        } catch (IOException | IllegalArgumentException unreadable) {
            return new ClassNode();
        }
    }
}
