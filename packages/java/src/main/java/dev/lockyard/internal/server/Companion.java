package dev.lockyard.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A {@code lockyard companion} process. It ends when its standard input closes, so it cannot outlive this JVM. */
public final class Companion {
    private final Process process;
    private final BufferedReader output;
    /** A null value stands for a variable that must be unset. */
    private final Map<String, String> variables = new HashMap<>();
    private boolean hasOwnVerdict;

    public Companion(List<String> flags) {
        try {
            List<String> command = new ArrayList<>(List.of(binary(), "companion", "--quiet-if-unused"));
            command.addAll(List.of("--report", BuildFolder.resolve("lockyard").resolve("audit-{pid}.html").toString()));
            command.addAll(flags);
            process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
            output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8));
            readUntilReady();
        } catch (IOException cause) {
            throw new UncheckedIOException("lockyard could not start: " + cause.getMessage(), cause);
        }
    }

    /** False under {@code lockyard run}, which gives one verdict for all processes. */
    public boolean hasOwnVerdict() {
        return hasOwnVerdict;
    }

    public Endpoints endpoints() {
        return new Endpoints(Collections.unmodifiableMap(variables));
    }

    /** Points this process, and those that it starts, at the companion's yard. */
    public void exportVariables() {
        variables.forEach(ProcessEnvironment::set);
    }

    /** Ends the process, and answers what it has to say of the whole run. */
    public Verdict stop() {
        try (BufferedReader rest = output) {
            process.getOutputStream().close();
            StringWriter text = new StringWriter();
            rest.transferTo(text);
            return new Verdict(process.onExit().join().exitValue(), text.toString());
        } catch (IOException cause) {
            throw new UncheckedIOException("lockyard: cannot read the verdict", cause);
        }
    }

    private void readUntilReady() throws IOException {
        for (String line = output.readLine(); !"ready".equals(line); line = output.readLine()) {
            if (line == null) {
                throw new IOException("it exited with status " + process.onExit().join().exitValue());
            }
            String argument = line.substring(line.indexOf(' ') + 1);
            if (line.startsWith("error ")) {
                throw new IOException(argument);
            } else if (line.startsWith("mode ")) {
                hasOwnVerdict = argument.equals("own");
            } else if (line.startsWith("set ")) {
                String[] nameAndValue = argument.split("=", 2);
                variables.put(nameAndValue[0], nameAndValue[1]);
            } else if (line.startsWith("unset ")) {
                variables.put(argument, null);
            }
        }
    }

    private static String binary() throws IOException {
        String chosen = System.getenv().getOrDefault("LOCKYARD", "");
        if (!chosen.isEmpty()) {
            return chosen;
        }
        return NativeFiles.unpack(NativeFiles.IS_WINDOWS ? "lockyard.exe" : "lockyard")
                .orElseThrow(() -> new IOException("this jar has no binary for " + NativeFiles.PLATFORM
                        + ". Run `cargo build --release` in a clone of lockyard, and set LOCKYARD to the binary"))
                .toString();
    }
}
