package redisson;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import harness.Server;
import harness.ServerExtension;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RBloomFilter;

@ExtendWith(ServerExtension.class)
class BloomFilterTest {
    private static List<String> hundred(String prefix) {
        return IntStream.range(0, 100).mapToObj(number -> prefix + number).toList();
    }

    @Test
    void itHasWhatWasAddedAndNoneOfTheRest(Server server) {
        RBloomFilter<String> seen = Instance.open(server).getBloomFilter("seen");
        assertTrue(seen.tryInit(10_000, 0.001));
        assertEquals(100, seen.add(hundred("order-")));
        assertFalse(seen.add("order-7"));
        assertEquals(100, seen.contains(hundred("order-")));
        assertEquals(0, seen.contains(hundred("invoice-")));
        assertEquals(100, seen.count(), 2);
    }
}
