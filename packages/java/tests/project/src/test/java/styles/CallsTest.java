package styles;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.lockyard.Yard;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import locks.Counter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import redis.clients.jedis.Jedis;

/** Which commands are of one call into the application. */
class CallsTest {
    final Jedis redis = new Jedis(URI.create(System.getenv("REDIS_URL")), 60_000);
    final Counter counter = new Counter(redis);

    @BeforeEach
    void start() {
        counter.set(5);
    }

    @AfterEach
    void disconnect() {
        redis.close();
    }

    @Test
    void aLambdaOnAnotherThreadMakesACall(Yard yard) {
        yard.expect("unguarded-write");
        CompletableFuture.runAsync(() -> counter.addTooLate()).join();
    }

    @Test
    void theJobsOfOneWorkerAreNotOneCall() {
        ExecutorService worker = Executors.newSingleThreadExecutor();
        send(worker, true);
        send(worker, false);
        worker.shutdown();
    }

    void send(ExecutorService worker, boolean reads) {
        CompletableFuture.runAsync(() -> counter.getOrReset(reads), worker).join();
    }

    @Test
    void aHelperMakesTwoCalls() {
        doubleIt();
    }

    void doubleIt() {
        counter.set(2 * counter.get());
    }

    @TestFactory
    Stream<DynamicTest> dynamicTestsMakeACallEach() {
        return Stream.of(true, false).map(reads -> dynamicTest("step", () -> counter.getOrReset(reads)));
    }
}
