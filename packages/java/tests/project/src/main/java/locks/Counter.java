package locks;

import java.util.UUID;
import java.util.function.IntSupplier;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** A number under a lock. */
public class Counter {
    private static final String RELEASE =
            "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

    private final Jedis redis;

    public Counter(Jedis redis) {
        this.redis = redis;
    }

    public int get() {
        return Integer.parseInt(redis.get("count:7"));
    }

    public int set(int count) {
        return locked(() -> store(count));
    }

    public int getOrReset(boolean gets) {
        return gets ? get() : set(0);
    }

    /** The bug. */
    public int addTooLate() {
        return store(locked(this::get) + 1);
    }

    private int store(int count) {
        redis.set("count:7", Integer.toString(count));
        return count;
    }

    private int locked(IntSupplier work) {
        String token = UUID.randomUUID().toString();
        redis.set("lock:count:7", token, SetParams.setParams().nx().px(30_000));
        try {
            return work.getAsInt();
        } finally {
            redis.eval(RELEASE, 1, "lock:count:7", token);
        }
    }
}
