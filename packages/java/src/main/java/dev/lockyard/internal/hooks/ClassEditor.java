package dev.lockyard.internal.hooks;

import java.util.function.BiPredicate;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Edits the bytecode of one class. An edit answers whether it found its place. */
final class ClassEditor {
    private static final String CARRIED = "lockyardFrom";

    private final ClassNode type = new ClassNode();

    ClassEditor(byte[] original) {
        new ClassReader(original).accept(type, 0);
    }

    byte[] toBytes() {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.accept(writer);
        return writer.toByteArray();
    }

    /** Makes the class implement {@link Carrier}. */
    boolean addCarrier() {
        type.interfaces.add(Type.getInternalName(Carrier.class));
        String sender = Type.getDescriptor(Sender.class);
        type.fields.add(new FieldNode(Opcodes.ACC_PRIVATE | Opcodes.ACC_TRANSIENT, CARRIED, sender, null, null));
        addMethod("()" + sender,
                new Code().local(0).field(Opcodes.GETFIELD, type.name, CARRIED, sender).op(Opcodes.ARETURN));
        addMethod("(" + sender + ")V",
                new Code().local(0).local(1).field(Opcodes.PUTFIELD, type.name, CARRIED, sender).op(Opcodes.RETURN));
        return true;
    }

    /** Adds to {@code code} a read of one of the object's own fields. */
    boolean readField(Code code, String name) {
        for (FieldNode field : type.fields) {
            if (field.name.equals(name)) {
                code.local(0).field(Opcodes.GETFIELD, type.name, name, field.desc);
                return true;
            }
        }
        return false;
    }

    /** A {@code method} is given by how its name and descriptor start. The empty text stands for any. */
    boolean atStart(String method, Code code) {
        return insert(method, (owner, place) -> place == owner.instructions.getFirst(), code, false);
    }

    boolean beforeReturn(String method, Code code) {
        return insert(method, (owner, place) -> place.getOpcode() == Opcodes.RETURN, code, false);
    }

    /** A {@code callee} is given by how its {@code class.name(descriptor)} starts. */
    boolean beforeCall(String method, String callee, Code code) {
        return insert(method, (owner, place) -> calls(place, callee), code, false);
    }

    boolean afterCall(String method, String callee, Code code) {
        return insert(method, (owner, place) -> calls(place, callee), code, true);
    }

    /** Runs once in each new object, however its constructors call each other. */
    boolean afterSuperConstructor(Code code) {
        return type.superName.equals("java/lang/Object") && afterCall("<init>", "java/lang/Object.<init>", code);
    }

    private boolean insert(String method, BiPredicate<MethodNode, AbstractInsnNode> isPlace, Code code, boolean after) {
        boolean found = false;
        for (MethodNode owner : type.methods) {
            // The code may use `this`. A bridge only calls the method that is edited.
            boolean isSkipped = (owner.access & (Opcodes.ACC_STATIC | Opcodes.ACC_BRIDGE)) != 0;
            if (isSkipped || !(owner.name + owner.desc).startsWith(method)) {
                continue;
            }
            for (AbstractInsnNode place : owner.instructions.toArray()) {
                if (isPlace.test(owner, place)) {
                    if (after) {
                        owner.instructions.insert(place, code.copy());
                    } else {
                        owner.instructions.insertBefore(place, code.copy());
                    }
                    found = true;
                }
            }
        }
        return found;
    }

    private static boolean calls(AbstractInsnNode place, String callee) {
        if (!(place instanceof MethodInsnNode)) {
            return false;
        }
        MethodInsnNode call = (MethodInsnNode) place;
        return callee.startsWith(call.owner) && (call.owner + "." + call.name + call.desc).startsWith(callee);
    }

    private void addMethod(String descriptor, Code body) {
        MethodNode method = new MethodNode(Opcodes.ACC_PUBLIC, CARRIED, descriptor, null, null);
        method.instructions = body.copy();
        type.methods.add(method);
    }
}
