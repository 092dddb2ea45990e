package app;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

/** Knows nothing of lockyard. Its assertions hold, with or without the bug. */
class OrderServiceTest {
    final Jedis redis = new Jedis(URI.create(System.getenv("REDIS_URL")), 60_000);
    final OrderService orders = new OrderService(redis);

    @BeforeEach
    void fillTheShelf() {
        redis.set("stock:103", "5");
    }

    @AfterEach
    void disconnect() {
        redis.close();
    }

    @Test
    void sellsOne() {
        assertTrue(orders.sell(103));
        assertEquals(4, orders.stock(103));
    }

    @Test
    void countsTheStock() {
        assertEquals(5, orders.stock(103));
    }
}
