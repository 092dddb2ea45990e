package dev.lockyard.internal.hooks;

import java.lang.reflect.Method;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** A few instructions to put in a client's method. They never branch, so its stack map stays right. */
final class Code {
    private final InsnList instructions = new InsnList();

    /** Pushes a local variable: 0 is {@code this}, and the parameters follow. */
    Code local(int index) {
        return add(new VarInsnNode(Opcodes.ALOAD, index));
    }

    Code longLocal(int index) {
        return add(new VarInsnNode(Opcodes.LLOAD, index));
    }

    Code op(int opcode) {
        return add(new InsnNode(opcode));
    }

    Code text(String constant) {
        return add(new LdcInsnNode(constant));
    }

    Code field(int opcode, String owner, String name, String descriptor) {
        return add(new FieldInsnNode(opcode, owner, name, descriptor));
    }

    Code call(int opcode, String owner, String name, String descriptor) {
        return add(new MethodInsnNode(opcode, owner, name, descriptor));
    }

    /** Calls the method of {@link Hooks} that has this name. */
    Code hook(String name) {
        for (Method hook : Hooks.class.getDeclaredMethods()) {
            if (hook.getName().equals(name)) {
                String owner = Type.getInternalName(Hooks.class);
                return call(Opcodes.INVOKESTATIC, owner, name, Type.getMethodDescriptor(hook));
            }
        }
        throw new AssertionError("no hook is named " + name);
    }

    /** With a Netty buffer and a command on the stack, and the channel's context in local 1, writes the prefix. */
    Code writePrefix() {
        return local(1)
                .call(Opcodes.INVOKEINTERFACE, "io/netty/channel/ChannelHandlerContext", "channel",
                        "()Lio/netty/channel/Channel;")
                .call(Opcodes.INVOKEINTERFACE, "io/netty/channel/Channel", "remoteAddress",
                        "()Ljava/net/SocketAddress;")
                .hook("prefix")
                .call(Opcodes.INVOKEVIRTUAL, "io/netty/buffer/ByteBuf", "writeBytes", "([B)Lio/netty/buffer/ByteBuf;")
                .op(Opcodes.POP);
    }

    InsnList copy() {
        InsnList copy = new InsnList();
        for (AbstractInsnNode instruction : instructions) {
            copy.add(instruction.clone(null));
        }
        return copy;
    }

    private Code add(AbstractInsnNode instruction) {
        instructions.add(instruction);
        return this;
    }
}
