package dev.lockyard.internal.hooks;

import java.lang.reflect.Method;

/** Tells apart the requests that Spring MVC serves on one thread, whose stacks are alike. */
final class WebRequests {
    /** Null if the project has no Spring MVC. */
    private static final Method CURRENT = findAccessor();

    private WebRequests() {}

    /** Empty if this thread is serving none. */
    static String current() {
        try {
            Object request = CURRENT == null ? null : CURRENT.invoke(null);
            return request == null ? "" : "request-" + System.identityHashCode(request);
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }

    private static Method findAccessor() {
        try {
            return Class.forName("org.springframework.web.context.request.RequestContextHolder")
                    .getMethod("getRequestAttributes");
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }
}
