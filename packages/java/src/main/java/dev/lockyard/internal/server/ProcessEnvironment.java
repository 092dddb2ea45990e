package dev.lockyard.internal.server;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Changes this process's environment, of which there are two copies: {@code System.getenv} reads the JVM's, and child
 * processes inherit the system's. On Windows there is a third, which ignores case, for {@code System.getenv(name)}.
 */
final class ProcessEnvironment {
    private static final boolean HAS_SETENV = loadSetenv();
    private static final List<Map<String, String>> JVM_COPIES = NativeFiles.IS_WINDOWS && HAS_SETENV
            ? List.of(writableJvmCopy(), caseInsensitiveCopy())
            : List.of(writableJvmCopy());

    private ProcessEnvironment() {}

    /** A null value unsets the variable. */
    static synchronized void set(String name, String value) {
        for (Map<String, String> copy : JVM_COPIES) {
            if (value == null) {
                copy.remove(name);
            } else {
                copy.put(name, value);
            }
        }
        if (HAS_SETENV) {
            setenv(cString(name), value == null ? null : cString(value));
        }
    }

    private static native void setenv(byte[] name, byte[] value);

    /** Only on Windows. */
    private static native Map<String, String> caseInsensitiveCopy();

    private static byte[] cString(String text) {
        return (text + '\0').getBytes(NativeFiles.IS_WINDOWS ? StandardCharsets.UTF_16LE : StandardCharsets.UTF_8);
    }

    private static boolean loadSetenv() {
        try {
            Path library = NativeFiles.unpack(System.mapLibraryName("setenv"))
                    .orElseThrow(() -> new IOException("no library for " + NativeFiles.PLATFORM));
            System.load(library.toString());
            return true;
        } catch (IOException | UnsatisfiedLinkError | IllegalCallerException cause) {
            System.err.println("lockyard: a process that a test starts gets REDIS_URL only if the test calls "
                    + "ProcessBuilder.environment()"
                    + (NativeFiles.IS_WINDOWS ? ", and System.getenv(name) does not see it: " : ": ")
                    + cause.getMessage());
            return false;
        }
    }

    /** Serializing the read-only view shows the map behind it. Reflection would need {@code --add-opens}. */
    @SuppressWarnings("unchecked")
    private static Map<String, String> writableJvmCopy() {
        Map<String, String> view = System.getenv();
        Object[] behind = new Object[1];
        try (ObjectOutputStream stream = new ObjectOutputStream(OutputStream.nullOutputStream()) {
            {
                enableReplaceObject(true);
            }

            @Override
            protected Object replaceObject(Object part) {
                behind[0] = part;
                return part == view ? view : null;
            }
        }) {
            stream.writeObject(view);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
        return (Map<String, String>) behind[0];
    }
}
