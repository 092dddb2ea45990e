import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.params.SetParams;

@Execution(ExecutionMode.CONCURRENT)
class ParallelTest {
    // Only to prove the isolation: it makes the two tests overlap.
    static final CyclicBarrier BOTH = new CyclicBarrier(2);

    @RegisterExtension
    final PrivateYard yard = new PrivateYard();

    @Test
    void oneTestMovesItsClockAndBreaksItsServer() throws Exception {
        try (Jedis jedis = yard.connect()) {
            assertEquals("OK", jedis.set("job", "first", SetParams.setParams().nx().px(3000)));
            BOTH.await(60, SECONDS);
            yard.send("YARD.CLOCK", "ADVANCE", "3000");
            yard.send("YARD.FAULT", "ADD", "BEFORE", "GET", "ERROR", "LOADING not yet", "TIMES", "0");
            BOTH.await(60, SECONDS);
            assertEquals(-2, jedis.pttl("job"));
            assertThrows(JedisDataException.class, () -> jedis.get("job"));
            BOTH.await(60, SECONDS);
        }
    }

    @Test
    void anotherNoticesNothing() throws Exception {
        try (Jedis jedis = yard.connect()) {
            assertEquals("OK", jedis.set("job", "second", SetParams.setParams().nx().px(3000)));
            BOTH.await(60, SECONDS);
            BOTH.await(60, SECONDS);
            assertEquals(3000, jedis.pttl("job"));
            assertEquals("second", jedis.get("job"));
            BOTH.await(60, SECONDS);
        }
    }
}
