package dev.lockyard.internal.hooks;

import java.lang.StackWalker.StackFrame;

/** A {@code tryLock} makes a lock order only if it waits, and a stack does not show its arguments. */
final class RedissonWaits {
    static final String LOCK = "org.redisson.RedissonLock";

    private static final ThreadLocal<Boolean> LATEST_WAITS = ThreadLocal.withInitial(() -> false);

    private RedissonWaits() {}

    static void note(long waitTime) {
        LATEST_WAITS.set(waitTime > 0);
    }

    static boolean isWaitingTryLock(StackFrame frame) {
        return frame.getClassName().equals(LOCK)
                && frame.getMethodName().equals("tryLock")
                && frame.getDescriptor().startsWith("(J")
                && LATEST_WAITS.get();
    }
}
