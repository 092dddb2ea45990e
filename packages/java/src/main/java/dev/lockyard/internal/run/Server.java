package dev.lockyard.internal.run;

import dev.lockyard.internal.hooks.KnownServers;
import dev.lockyard.internal.run.RunningTest.Result;
import dev.lockyard.internal.server.Address;
import dev.lockyard.internal.server.Companion;
import dev.lockyard.internal.server.Control;
import dev.lockyard.internal.server.Endpoints;
import dev.lockyard.internal.server.Verdict;
import java.util.List;

/** A companion and its yard, in which tests are marked. */
public final class Server {
    private static final String PARALLEL_TESTS = "(tests in parallel)";

    private final Companion companion;
    private final Endpoints endpoints;
    private final Control control;

    private int runningTests;
    private boolean testsOverlap;

    Server(List<String> flags) {
        companion = new Companion(flags);
        endpoints = companion.endpoints();
        control = connect(endpoints);
    }

    boolean hasOwnVerdict() {
        return companion.hasOwnVerdict();
    }

    public Endpoints endpoints() {
        return endpoints;
    }

    public Control control() {
        return control;
    }

    public void exportVariables() {
        companion.exportVariables();
    }

    /** Begins a test in the yard that all share. */
    public synchronized RunningTest beginTest(String name) {
        testsOverlap = runningTests > 0;
        control.send("YARD.TEST", "BEGIN", testsOverlap ? PARALLEL_TESTS : name);
        runningTests++;
        return new RunningTest(endpoints, control, this::endTest);
    }

    public RunningTest beginTestInPrivateYard(String name) {
        List<?> nodes = (List<?>) control.send("YARD.NEW", name);
        Endpoints yard;
        try (Control first = new Control(new Address((String) nodes.get(0)), endpoints.password)) {
            yard = endpoints.ofPrivateYard((List<?>) first.send("YARD.ADDRESSES"));
        }
        Control yardControl = connect(yard);
        return new RunningTest(yard, yardControl, result -> {
            yardControl.close();
            boolean isJudged = result != Result.SKIPPED;
            return isJudged ? control.send("YARD.DROP", name, "EXPLAIN") : control.send("YARD.DROP", name);
        });
    }

    Verdict stop() {
        control.close();
        return companion.stop();
    }

    /** A finding of tests that overlap may be any one's, so it is left to fail the run. */
    private synchronized Object endTest(Result result) {
        runningTests--;
        if (testsOverlap) {
            return RunningTest.NO_FINDING;
        }
        if (result == Result.PASSED) {
            return control.send("YARD.TEST", "END", "EXPLAIN", "PASSED");
        }
        if (result == Result.FAILED) {
            return control.send("YARD.TEST", "END", "EXPLAIN");
        }
        try {
            return control.send("YARD.TEST", "END");
        } catch (IllegalStateException whatNeverCame) {
            return RunningTest.NO_FINDING;
        }
    }

    private Control connect(Endpoints yard) {
        KnownServers.add(this, yard.all());
        return new Control(yard.control, yard.password);
    }
}
