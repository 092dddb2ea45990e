package dev.lockyard.internal.server;

import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.Optional;

/** The programs and libraries inside the jar, which must be unpacked to be run. */
final class NativeFiles {
    private static final String SYSTEM = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    static final boolean IS_WINDOWS = SYSTEM.startsWith("windows");
    /** As packages/platforms.sh names it. */
    static final String PLATFORM = (IS_WINDOWS ? "win32" : SYSTEM.replace("mac os x", "darwin")) + "-"
            + System.getProperty("os.arch").replaceAll("amd64|x86_64", "x64").replace("aarch64", "arm64");

    private NativeFiles() {}

    /** Empty if the jar has no such file for this platform. */
    static Optional<Path> unpack(String name) throws IOException {
        URL resource = NativeFiles.class.getResource("/dev/lockyard/native/" + PLATFORM + "/" + name);
        if (resource == null) {
            return Optional.empty();
        }
        JarURLConnection entry = (JarURLConnection) resource.openConnection();
        Path file = BuildFolder.resolve("lockyard-native")
                .resolve(Long.toHexString(entry.getJarEntry().getCrc()))
                .resolve(name);
        if (!Files.isExecutable(file)) {
            // Forks start together, so none may see another's half-written file.
            Path draft = Files.createDirectories(file.getParent()).resolve(name + "." + ProcessHandle.current().pid());
            try (InputStream content = entry.getInputStream()) {
                Files.copy(content, draft, StandardCopyOption.REPLACE_EXISTING);
            }
            if (!IS_WINDOWS) {
                Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwxr-xr-x"));
            }
            publish(draft, file);
        }
        return Optional.of(file);
    }

    private static void publish(Path draft, Path file) throws IOException {
        try {
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException cause) {
            // Windows does not replace a file that another fork has already put there and is running.
            Files.delete(draft);
            if (!Files.isExecutable(file)) {
                throw cause;
            }
        }
    }
}
