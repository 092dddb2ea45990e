package dev.lockyard.internal.hooks;

import java.lang.StackWalker.StackFrame;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;

/** When an annotation takes a lock, the method that bears it is not on the stack. Only Spring's proxy of it is. */
final class AdvisedMethods {
    /** By a method's name and descriptor. */
    private static final ClassValue<Map<String, Place>> FIRST_LINES = new ClassValue<>() {
        @Override
        protected Map<String, Place> computeValue(Class<?> type) {
            return readFirstLines(ClassFiles.read(type));
        }
    };

    private AdvisedMethods() {}

    static boolean isProxy(Class<?> type) {
        String name = type.getName();
        return name.contains("SpringCGLIB$$") && !name.contains("FastClass");
    }

    static boolean isTarget(StackFrame frame, StackFrame proxy) {
        return frame.getDeclaringClass().isAssignableFrom(proxy.getDeclaringClass())
                && frame.getMethodName().equals(proxy.getMethodName());
    }

    /** Null unless the proxied class itself has the method, with its lines. */
    static Place firstLine(StackFrame proxy) {
        Class<?> proxied = proxy.getDeclaringClass().getSuperclass();
        return FIRST_LINES.get(proxied).get(proxy.getMethodName() + proxy.getDescriptor());
    }

    private static Map<String, Place> readFirstLines(ClassNode type) {
        Map<String, Place> lines = new HashMap<>();
        for (MethodNode method : type.methods) {
            for (AbstractInsnNode step : method.instructions) {
                if (step instanceof LineNumberNode && type.sourceFile != null) {
                    Place place = new Place(type.sourceFile, ((LineNumberNode) step).line);
                    lines.putIfAbsent(method.name + method.desc, place);
                }
            }
        }
        return lines;
    }
}
