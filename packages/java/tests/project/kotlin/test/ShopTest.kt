package app

import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test
import redis.clients.jedis.JedisPooled
import kotlin.concurrent.thread

class ShopTest {
    @Test
    fun `sells one on another thread`() {
        JedisPooled(System.getenv("REDIS_URL")).use { redis ->
            redis.set("stock:7", "5")
            thread { Shop(redis).sell(7) }.join()
            assertEquals("4", redis.get("stock:7"))
        }
    }
}
