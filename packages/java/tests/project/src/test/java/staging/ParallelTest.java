package staging;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertTrue;

import app.InvoiceLock;
import dev.lockyard.Lockyard;
import dev.lockyard.Yard;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
@Lockyard(privateYard = true)
class ParallelTest {
    static final CyclicBarrier ALL = new CyclicBarrier(3);

    @RepeatedTest(3)
    void eachHoldsOneKeyAtTheSameMoment(Yard yard) throws Exception {
        yard.freezeClock();
        try (InvoiceLock lock = new InvoiceLock(yard.uri())) {
            assertTrue(lock.acquire());
            ALL.await(60, SECONDS);
            assertTrue(lock.release());
        }
    }
}
