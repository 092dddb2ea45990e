package dev.lockyard.internal.run;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;

/** Ends the run when a build tool closes its session. The tool takes an exception from here for a failed build. */
public final class SessionListener implements LauncherSessionListener {
    private final Set<LauncherSession> sessions = ConcurrentHashMap.newKeySet();

    @Override
    public void launcherSessionOpened(LauncherSession session) {
        if (!isForOneRequest()) {
            sessions.add(session);
            Run.sessionOpened();
        }
    }

    @Override
    public void launcherSessionClosed(LauncherSession session) {
        if (sessions.remove(session)) {
            Run.sessionClosed();
        }
    }

    /**
     * Such a run can end with Jupiter's engine instead, whose failure is shown as a test's is. Gradle makes one request
     * for all of a fork's classes, and would not show why a session failed.
     */
    private static boolean isForOneRequest() {
        return StackWalker.getInstance().walk(stack -> stack.map(StackWalker.StackFrame::getClassName)
                .anyMatch(name -> name.endsWith(".SessionPerRequestLauncher") || name.startsWith("org.gradle.")));
    }
}
