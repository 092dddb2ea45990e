package app;

import java.util.UUID;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

public class OrderService {
    private static final String RELEASE =
            "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

    private final Jedis redis;

    public OrderService(Jedis redis) {
        this.redis = redis;
    }

    public boolean sell(int product) {
        String lock = "lock:stock:" + product;
        String token = UUID.randomUUID().toString();
        if (redis.set(lock, token, SetParams.setParams().nx().px(30_000)) == null) {
            return false;
        }
        int left;
        try {
            left = stock(product) - 1;
        } finally {
            redis.eval(RELEASE, 1, lock, token);
        }
        redis.set("stock:" + product, Integer.toString(left));
        return true;
    }

    public int stock(int product) {
        return Integer.parseInt(redis.get("stock:" + product));
    }
}
