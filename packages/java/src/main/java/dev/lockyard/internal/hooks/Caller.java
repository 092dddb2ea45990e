package dev.lockyard.internal.hooks;

import dev.lockyard.internal.server.Resp;
import java.lang.StackWalker.StackFrame;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Reads from the stack who asks for a command, and says so as a {@code YARD.FROM} request. */
final class Caller {
    /** A plain client's stack reaches the test within this many frames. Each frame that is fetched costs time. */
    private static final int USUAL_DEPTH = 12;
    static final StackWalker WALKER =
            StackWalker.getInstance(Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE), USUAL_DEPTH);
    private static final long PID = ProcessHandle.current().pid();

    /** The library's method that the user's code called. */
    private StackFrame entry;
    /** The innermost frame with a line in a library other than the client. */
    private StackFrame library;
    /** The innermost of the user's frames that has a line, and the next such one. */
    private StackFrame site;
    private StackFrame outerSite;
    /** The frame of the test or its set-up, if the thread is in one. */
    private StackFrame testFrame;
    /** The next of the user's frames inwards, whether the application's or a helper's. */
    private StackFrame calledByTest;
    /** The outermost frame of the application, and the frame of the tests' code that called it. */
    private StackFrame called;
    private StackFrame calling;
    /** The outermost of the user's frames so far, and whether a library's lies beyond it. */
    private StackFrame outermost;
    private boolean isCalledByALibrary;
    private final List<StackFrame> userFrames = new ArrayList<>();
    private boolean hasPassedAProxy;
    /** The first line of the method around which an aspect sends the command. */
    private Place advised;
    private boolean isAdviceTheUsers;
    private String origin = "library";

    private Caller() {}

    /** Null if the stack does not tell. */
    static Sender describe() {
        return WALKER.walk(stack -> new Caller().read(stack));
    }

    private Sender read(Stream<StackFrame> stack) {
        for (Iterator<StackFrame> frames = stack.iterator(); testFrame == null && frames.hasNext(); ) {
            StackFrame frame = frames.next();
            CodeKind kind = CodeKind.of(frame.getDeclaringClass());
            if (kind == CodeKind.RUNNER) {
                // With no test between, JUnit has called an extension.
                origin = outermost != null && called == null ? TestCode.SETUP : origin;
                break;
            } else if (kind == CodeKind.APPLICATION || kind == CodeKind.TESTS) {
                readUserFrame(frame, kind == CodeKind.TESTS || TestCode.isTestClass(frame.getDeclaringClass()));
            } else if (outermost != null) {
                isCalledByALibrary |= kind != CodeKind.GLUE;
            } else if (kind == CodeKind.DEFERRED || completesAFuture(frame)) {
                return null;
            } else if (kind != CodeKind.GLUE) {
                entry = frame;
                if (library == null && kind == CodeKind.LIBRARY && frame.getLineNumber() > 0) {
                    library = frame;
                }
            }
        }
        return new Sender(request(), TestCode.server());
    }

    private static boolean completesAFuture(StackFrame frame) {
        return frame.getDeclaringClass() == CompletableFuture.class && frame.getMethodName().equals("postComplete");
    }

    private void readUserFrame(StackFrame frame, boolean isTestCode) {
        // A Mockito spy enters a method twice.
        if (isCalledByALibrary && isSameMethod(frame, outermost)) {
            return;
        }
        String testOrigin = TestCode.origin(frame);
        if (outermost == null) {
            origin = testOrigin == null ? "app" : testOrigin;
        } else if (called == null && TestCode.SETUP.equals(testOrigin)) {
            // A helper that the set-up calls is set-up too. One that a test calls may be the code under test.
            origin = testOrigin;
        }
        if (!isTestCode) {
            called = frame;
            calling = null;
        } else if (called != null && calling == null) {
            calling = frame;
        }
        noteAdvised(frame);
        if (testOrigin != null) {
            testFrame = frame;
            calledByTest = isCalledByALibrary ? null : outermost;
        }
        outermost = frame;
        isCalledByALibrary = false;
        boolean needsNoLine = site != null && frame == testFrame;
        // The proxy that Spring generates for a bean is the application's, but has no lines.
        if (outerSite == null && (needsNoLine || frame.getLineNumber() > 0 && frame.getFileName() != null)) {
            if (site == null) {
                site = frame;
            } else {
                outerSite = frame;
            }
        }
    }

    /** A proxy whose method has not been entered is running an aspect, such as one that takes a lock. */
    private void noteAdvised(StackFrame frame) {
        boolean isFirstProxy = !hasPassedAProxy && AdvisedMethods.isProxy(frame.getDeclaringClass());
        hasPassedAProxy |= isFirstProxy;
        if (isFirstProxy && userFrames.stream().noneMatch(inner -> AdvisedMethods.isTarget(inner, frame))) {
            advised = AdvisedMethods.firstLine(frame);
            isAdviceTheUsers = site != null;
        }
        userFrames.add(frame);
    }

    private static boolean isSameMethod(StackFrame one, StackFrame other) {
        return other != null && one.getDeclaringClass() == other.getDeclaringClass()
                && one.getMethodName().equals(other.getMethodName())
                && one.getDescriptor().equals(other.getDescriptor());
    }

    private byte[] request() {
        Thread thread = Thread.currentThread();
        boolean isOneFlow = outermost != null && !isEventLoop(thread);
        List<Place> places = places();
        return Resp.request(
                "YARD.FROM",
                isOneFlow ? PID + ":" + thread.getId() : "",
                thread.getName(),
                origin,
                isOneFlow ? call() : "",
                places.get(0).file,
                Integer.toString(places.get(0).line),
                site == null ? "" : className(site) + "." + TestCode.enclosingMethod(site.getMethodName()),
                outermost != null ? methods() : "",
                (calledByTest == null ? "" : name(calledByTest)) + " " + places.get(1).line + " " + places.get(1).file
                        + (library == null ? "" : "\n" + library.getClassName() + ":" + library.getLineNumber()));
    }

    /** The innermost line, and then the one that called it, unless that is the test's. */
    private List<Place> places() {
        List<Place> places = new ArrayList<>(site == null ? List.of() : Place.of(site));
        if (outerSite != null && outerSite != testFrame) {
            places.addAll(Place.of(outerSite));
        }
        if (advised != null) {
            places.add(isAdviceTheUsers ? 1 : 0, advised);
        }
        places.addAll(List.of(Place.UNKNOWN, Place.UNKNOWN));
        return places;
    }

    private static boolean isEventLoop(Thread thread) {
        String type = thread.getClass().getName();
        return type.startsWith("io.netty.") || type.startsWith("reactor.");
    }

    /** Empty outside a test's frames and a web request: two jobs on a worker's thread cannot be told apart. */
    private String call() {
        if (testFrame == null) {
            return WebRequests.current();
        }
        String call = WebRequests.current() + ":" + TestCode.testNumber() + ":" + position(testFrame);
        if (calling == null) {
            return call;
        }
        return call + ":" + position(calling) + ":" + className(called) + "." + called.getMethodName();
    }

    private static String position(StackFrame frame) {
        return frame.getMethodName() + ":" + frame.getByteCodeIndex();
    }

    private String methods() {
        StringBuilder names = new StringBuilder();
        for (StackFrame frame : new StackFrame[] {entry, site, outerSite}) {
            if (frame != null) {
                names.append(names.length() == 0 ? "" : " ").append(name(frame));
                names.append(frame == entry && RedissonWaits.isWaitingTryLock(frame) ? "Waiting" : "");
            }
        }
        return names.toString();
    }

    private static String name(StackFrame frame) {
        // Kotlin allows spaces in a name.
        return (className(frame) + "." + frame.getMethodName()).replace(' ', '_');
    }

    private static String className(StackFrame frame) {
        Class<?> type = frame.getDeclaringClass();
        String typeName = (Proxy.isProxyClass(type) ? type.getInterfaces()[0] : type).getName();
        return typeName.substring(typeName.lastIndexOf('.') + 1);
    }
}
