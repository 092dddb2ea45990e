package styles;

import java.lang.reflect.Proxy;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import locks.Counter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import redis.clients.jedis.Jedis;

/** Each request is one call. Spring's own holder is set here by hand, since its servlet API differs by version. */
class WebTest {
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

    static void serve(Runnable handler) {
        Class<?>[] types = {RequestAttributes.class};
        Object request = Proxy.newProxyInstance(WebTest.class.getClassLoader(), types, (self, method, args) -> null);
        RequestContextHolder.setRequestAttributes((RequestAttributes) request);
        handler.run();
        RequestContextHolder.resetRequestAttributes();
    }

    void serveOnAnotherThread() {
        CompletableFuture.runAsync(() -> serve(counter::addTooLate)).join();
    }

    @Test
    void aRequestOnTheServersThreadIsACall() {
        serveOnAnotherThread();
    }

    @Test
    void theRoundsOfALoopAreNotOneCall() {
        for (boolean reads : List.of(true, false)) {
            serve(() -> counter.getOrReset(reads));
        }
    }
}
