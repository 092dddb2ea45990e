package dev.lockyard.internal.hooks;

import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.POP;

import java.util.List;

/**
 * Where each client is hooked: as it connects, as it takes a command, and as it encodes one. Defining a class loads
 * some of those that it uses, so those come first.
 */
public final class ClientPatches {
    private static final String ANY_METHOD = "";
    private static final String NETTY_ENCODE = "encode(Lio/netty/channel/ChannelHandlerContext;";

    private static boolean isInstalled;

    private ClientPatches() {}

    /** Patches the clients that the project has, once, and warns of each class that could not be patched. */
    public static synchronized void install() {
        if (isInstalled) {
            return;
        }
        isInstalled = true;
        patchJedis();
        patchLettuce();
        patchRedisson();
        // Loads what it needs now, and not while a short lease runs.
        Caller.describe();
    }

    private static void patchJedis() {
        Patcher.patch("redis.clients.jedis.DefaultJedisSocketFactory", "Builder", ClientPatches::guardJedisSocket);
        Patcher.patch("redis.clients.jedis.Connection", "Builder", editor -> {
            // Only old versions open the socket here.
            guardJedisSocket(editor);
            Code code = new Code();
            return editor.readField(code, "socket")
                    && editor.readField(code, "outputStream")
                    && editor.beforeCall(ANY_METHOD, "redis/clients/jedis/Protocol.sendCommand(",
                            code.hook("writeCaller"));
        });
    }

    private static void patchLettuce() {
        String command = "Lio/lettuce/core/protocol/RedisCommand;";
        Patcher.patch("io.lettuce.core.protocol.Command", "ProtocolKeyword", ClientPatches::noteCallerWhenMade);
        Patcher.patch("io.lettuce.core.protocol.CommandEncoder", "ProtocolKeyword", editor -> editor.beforeCall(
                NETTY_ENCODE + "Lio/netty/buffer/ByteBuf;" + command,
                "io/lettuce/core/protocol/RedisCommand.encode(",
                new Code().local(2).local(3)
                        .call(INVOKESTATIC, "io/lettuce/core/protocol/CommandWrapper", "unwrap",
                                "(" + command + ")" + command)
                        .writePrefix()));
        Patcher.patch("io.lettuce.core.AbstractRedisClient", "RedisException", editor -> guardNetty(editor, "Lettuce"));
    }

    /** An executor is made where the command is asked for. It makes a CommandData once it has a connection. */
    private static void patchRedisson() {
        Patcher.patch("org.redisson.client.protocol.CommandData", "Decoder", ClassEditor::addCarrier);
        Patcher.patch("org.redisson.client.handler.CommandEncoder", "State", editor -> editor.atStart(
                NETTY_ENCODE + "Lorg/redisson/client/protocol/CommandData;Lio/netty/buffer/ByteBuf;",
                new Code().local(3).local(2).writePrefix()));
        Patcher.patch("org.redisson.client.RedisClient", "RedisException", editor -> guardNetty(editor, "Redisson"));
        Patcher.patch("org.redisson.command.RedisExecutor", "CommandAsyncExecutor", editor -> noteCallerWhenMade(editor)
                && passCallerOn(editor)
                && editor.atStart(RedissonResends.REPLY_HANDLER, new Code().local(0).hook("beforeReply"))
                && editor.beforeReturn(RedissonResends.REPLY_HANDLER, new Code().hook("afterReply")));
        for (String executor : List.of("BaseRedisBatchExecutor", "RedisQueuedBatchExecutor")) {
            Patcher.patch("org.redisson.command." + executor, "CommandAsyncExecutor", ClientPatches::passCallerOn);
        }
        Patcher.patch(RedissonWaits.LOCK, "RedissonShutdownException",
                editor -> editor.atStart("tryLock(J", new Code().longLocal(1).hook("beforeTryLock")));
    }

    private static boolean noteCallerWhenMade(ClassEditor editor) {
        return editor.addCarrier() && editor.afterSuperConstructor(new Code().local(0).hook("noteCaller"));
    }

    private static boolean passCallerOn(ClassEditor editor) {
        Code copy = new Code().op(DUP).local(0).hook("copyCaller");
        return editor.afterCall(ANY_METHOD, "org/redisson/client/protocol/CommandData.<init>", copy)
                | editor.afterCall(ANY_METHOD, "org/redisson/client/protocol/BatchCommandData.<init>", copy);
    }

    private static boolean guardJedisSocket(ClassEditor editor) {
        return editor.beforeCall(ANY_METHOD, "java/net/Socket.connect(Ljava/net/SocketAddress;I)",
                new Code().op(DUP2).op(POP).text("Jedis").hook("beforeConnect"));
    }

    private static boolean guardNetty(ClassEditor editor, String client) {
        return editor.beforeCall(ANY_METHOD, "io/netty/bootstrap/Bootstrap.connect(Ljava/net/SocketAddress;)",
                new Code().op(DUP).text(client).hook("beforeConnect"));
    }
}
