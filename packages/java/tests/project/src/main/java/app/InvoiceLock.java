package app;

import java.net.URI;
import java.util.UUID;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** A correct lock with a lease of 30 s, and a connection of its own. */
public class InvoiceLock implements AutoCloseable {
    private static final String RELEASE =
            "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

    private final String token = UUID.randomUUID().toString();
    private final Jedis redis;

    public InvoiceLock(URI server) {
        redis = new Jedis(server, 60_000);
    }

    public boolean acquire() {
        return redis.set("lock:invoice", token, SetParams.setParams().nx().px(30_000)) != null;
    }

    public boolean release() {
        return redis.eval(RELEASE, 1, "lock:invoice", token).equals(1L);
    }

    @Override
    public void close() {
        redis.close();
    }

    /** A worker that holds the lock until its input ends. */
    public static void main(String[] arguments) throws Exception {
        try (InvoiceLock lock = new InvoiceLock(URI.create(System.getenv("REDIS_URL")))) {
            System.out.println(lock.acquire());
            System.in.read();
            lock.release();
        }
    }
}
