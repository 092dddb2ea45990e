package dev.lockyard.internal.hooks;

import java.lang.StackWalker.StackFrame;
import java.util.List;
import java.util.stream.Stream;

/**
 * Redisson makes some commands on its I/O thread, as it handles the reply to an earlier one: after {@code NOSCRIPT} it
 * loads the script and sends it again. Those are still the first caller's.
 */
final class RedissonResends {
    static final String REPLY_HANDLER = "checkAttemptPromise";

    /** Any other frame is a callback that may have a purpose of its own. */
    private static final List<String> PLUMBING =
            List.of("dev.lockyard.", "org.redisson.command.", "org.redisson.misc.", "java.util.concurrent.");
    private static final ThreadLocal<Sender> BEING_ANSWERED = new ThreadLocal<>();

    private RedissonResends() {}

    /** Null once the reply has been handled. */
    static void setBeingAnswered(Sender from) {
        BEING_ANSWERED.set(from);
    }

    /** Null unless the command that is being made carries on an earlier one. */
    static Sender firstCaller() {
        Sender from = BEING_ANSWERED.get();
        return from != null && Caller.WALKER.walk(RedissonResends::comesStraightFromAReply) ? from : null;
    }

    private static boolean comesStraightFromAReply(Stream<StackFrame> stack) {
        return stack.takeWhile(frame -> PLUMBING.stream().anyMatch(frame.getClassName()::startsWith))
                .anyMatch(frame -> frame.getMethodName().equals(REPLY_HANDLER));
    }
}
