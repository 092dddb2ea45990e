package portable;

import java.util.UUID;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** The project of packages/try. It unlocks one line too early. */
final class Shop {
    private Shop() {}

    static void sell(Jedis redis, String item) {
        redis.set("lock:stock:" + item, UUID.randomUUID().toString(), SetParams.setParams().nx().px(60_000));
        int left = Integer.parseInt(redis.get("stock:" + item));
        redis.del("lock:stock:" + item);
        redis.set("stock:" + item, Integer.toString(left - 1));
    }
}
