package dev.lockyard;

import dev.lockyard.internal.hooks.ConnectionGuard;
import dev.lockyard.internal.hooks.TestCode;
import dev.lockyard.internal.run.Options;
import dev.lockyard.internal.run.Run;
import dev.lockyard.internal.run.RunningTest;
import dev.lockyard.internal.run.Server;
import dev.lockyard.internal.run.TestNames;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.opentest4j.TestAbortedException;

/** Marks each test, fails it on a finding, and supplies its {@link Yard}. It registers itself. */
public final class LockyardExtension
        implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback, ParameterResolver {
    private static final Namespace NAMESPACE = Namespace.create(LockyardExtension.class);

    @Override
    public void beforeAll(ExtensionContext context) {
        if (Run.IS_ENABLED) {
            context.getRoot().getStore(NAMESPACE).getOrComputeIfAbsent(EndOfEngine.class);
            TestCode.addClass(context.getRequiredTestClass());
            server(context).exportVariables();
        }
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        if (!Run.IS_ENABLED) {
            return;
        }
        ConnectionGuard.throwIfRefused();
        TestCode.beginTest(context.getRequiredTestMethod());
        Server server = server(context);
        String name = TestNames.of(context);
        RunningTest test = options(context).privateYard ? server.beginTestInPrivateYard(name) : server.beginTest(name);
        context.getStore(NAMESPACE).put(StagedTest.class, new StagedTest(test));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        StagedTest staged = context.getStore(NAMESPACE).remove(StagedTest.class, StagedTest.class);
        if (staged == null) {
            return;
        }
        try {
            staged.test.end();
        } finally {
            // Only now, or a fault that never acted would go unnoticed. A private yard is gone already.
            if (!options(context).privateYard) {
                staged.staging.undo();
            }
        }
        ConnectionGuard.throwIfRefused();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (Run.IS_ENABLED) {
            Class<?> outer = context.getParent().flatMap(ExtensionContext::getTestClass).orElse(null);
            Run.server(outer == null ? List.of() : Options.of(outer).flags).exportVariables();
            ConnectionGuard.throwIfRefused();
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Yard.class;
    }

    @Override
    public Yard resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Store store = context.getStore(NAMESPACE);
        StagedTest staged = store.get(StagedTest.class, StagedTest.class);
        if (staged != null) {
            return new Yard(staged.test.endpoints, staged.staging);
        }
        if (!Run.IS_ENABLED) {
            throw new TestAbortedException("lockyard: this test needs a Yard, and runs against another server");
        }
        if (options(context).privateYard) {
            throw new ParameterResolutionException("lockyard: a private yard lasts for one test. Take it as a parameter"
                    + " of the test, or of a @BeforeEach method.");
        }
        Server server = server(context);
        Staging staging = new Staging(server.control());
        store.put(staging, (Cleanup) staging::undo);
        return new Yard(server.endpoints(), staging);
    }

    private static Server server(ExtensionContext context) {
        return Run.server(options(context).flags);
    }

    private static Options options(ExtensionContext context) {
        return Options.of(context.getRequiredTestClass());
    }

    private static final class StagedTest {
        final RunningTest test;
        final Staging staging;

        StagedTest(RunningTest test) {
            this.test = test;
            this.staging = new Staging(test.control);
        }
    }

    /** Runs when its store closes. JUnit looks for the first interface up to 5.12, and for the second after. */
    private interface Cleanup extends Store.CloseableResource, AutoCloseable {
        @Override
        void close();
    }

    private static final class EndOfEngine implements Cleanup {
        @Override
        public void close() {
            Run.endUnlessInSession();
        }
    }
}
