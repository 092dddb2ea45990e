package dev.lockyard;

import dev.lockyard.internal.hooks.ConnectionGuard;
import dev.lockyard.internal.hooks.TestCode;
import dev.lockyard.internal.run.Options;
import dev.lockyard.internal.run.Run;
import dev.lockyard.internal.run.RunningTest;
import dev.lockyard.internal.run.Server;
import dev.lockyard.internal.run.TestNames;
import java.lang.reflect.Constructor;
import org.junit.jupiter.api.TestInstance.Lifecycle;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/** Marks each test, fails it on a finding, and supplies its {@link Yard}. It registers itself. */
public final class LockyardExtension implements InvocationInterceptor, BeforeAllCallback, BeforeEachCallback,
        AfterEachCallback, AfterAllCallback, ParameterResolver, TestExecutionExceptionHandler {
    private static final Namespace NAMESPACE = Namespace.create(LockyardExtension.class);

    @Override
    public <T> T interceptTestClassConstructor(Invocation<T> construction,
            ReflectiveInvocationContext<Constructor<T>> constructor, ExtensionContext context) throws Throwable {
        // Such an instance is made first, and its fields may read the variables.
        if (context.getTestInstanceLifecycle().orElse(null) == Lifecycle.PER_CLASS) {
            beforeAll(context);
        }
        return construction.proceed();
    }

    @Override
    public void interceptDynamicTest(Invocation<Void> test, DynamicTestInvocationContext unused,
            ExtensionContext context) throws Throwable {
        TestCode.beginDynamicTest();
        test.proceed();
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        if (Run.IS_ENABLED) {
            context.getRoot().getStore(NAMESPACE).getOrComputeIfAbsent(EndOfEngine.class);
            TestCode.addClass(context.getRequiredTestClass());
            Options.noteNesting(context);
            server(context).exportVariables();
        }
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        if (!Run.IS_ENABLED) {
            return;
        }
        ConnectionGuard.throwIfRefused();
        Server server = server(context);
        TestCode.beginTest(context.getRequiredTestMethod(), server);
        String name = TestNames.of(context);
        RunningTest test =
                Options.of(context).privateYard ? server.beginTestInPrivateYard(name) : server.beginTest(name);
        context.getStore(NAMESPACE).put(StagedTest.class, new StagedTest(test));
    }

    /** A client that was stopped says only that it could not connect, so the reason is put first. */
    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        try {
            ConnectionGuard.throwIfRefused();
        } catch (IllegalStateException refusal) {
            throw refusal.initCause(thrown);
        }
        throw thrown;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        StagedTest staged = context.getStore(NAMESPACE).remove(StagedTest.class, StagedTest.class);
        if (staged == null) {
            return;
        }
        TestCode.endTest();
        try {
            if (context.getExecutionException().orElse(null) instanceof TestAbortedException) {
                staged.test.endAsSkipped();
            } else {
                staged.test.end(context.getExecutionException().isEmpty());
            }
        } finally {
            // Only now, or a fault that never acted would go unnoticed. A private yard is gone already.
            if (!Options.of(context).privateYard) {
                staged.staging.undo();
            }
        }
        ConnectionGuard.throwIfRefused();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (Run.IS_ENABLED) {
            server(context.getParent().orElseThrow()).exportVariables();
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
        if (Options.of(context).privateYard) {
            throw new ParameterResolutionException("lockyard: a private yard lasts for one test. Take it as a parameter"
                    + " of the test, or of a @BeforeEach method.");
        }
        Server server = server(context);
        Staging staging = new Staging(server.control());
        store.put(staging, (Cleanup) staging::undo);
        return new Yard(server.endpoints(), staging);
    }

    private static Server server(ExtensionContext context) {
        return Run.server(Options.of(context).flags);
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
