package dev.lockyard.internal.server;

import java.nio.file.Files;
import java.nio.file.Path;

/** Where the project's build puts what it makes. Build tools and IDEs run tests from the project's folder. */
final class BuildFolder {
    private BuildFolder() {}

    static Path resolve(String name) {
        boolean isMaven = Files.exists(Path.of("pom.xml")) || Files.isDirectory(Path.of("target"));
        return Path.of(isMaven ? "target" : "build", name).toAbsolutePath();
    }
}
