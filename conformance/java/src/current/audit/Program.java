package audit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.TokenLock;
import harness.NeedsLockyard;
import harness.Server;
import harness.ServerExtension;
import harness.Waiting;
import harness.Yard;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/**
 * Small programs with one locking bug each, and their mended forms, on a frozen clock. A test that names
 * no rule in {@link Server#draws} must draw nothing.
 */
@NeedsLockyard
@ExtendWith(ServerExtension.class)
abstract class Program {
    static final Duration LEASE = Duration.ofSeconds(3);
    static final String KEY = "lock:order:42";

    Server server;
    Yard yard;

    @BeforeEach
    void freeze(Server given) {
        server = given;
        yard = server.yard();
        yard.send("YARD.CLOCK FREEZE");
    }

    /** Silence proves something only about a key that the auditor took for a lock. */
    @AfterEach
    void assertAudited() {
        assertEquals(List.of(KEY), yard.reported("locks").stream().map(lock -> lock.get("key").getAsString()).toList());
    }

    Jedis connect(URI node) {
        return server.closeAfterTest(new Jedis(node, Waiting.PATIENCE_MS));
    }

    /** One process of an application. */
    Jedis service() {
        return connect(server.uri());
    }

    static String newToken() {
        return UUID.randomUUID().toString();
    }

    boolean take(Jedis jedis, String token) {
        return "OK".equals(jedis.set(KEY, token, SetParams.setParams().nx().px(LEASE.toMillis())));
    }

    /** Takes the lock rightly, and gives the token. */
    String hold(Jedis jedis) {
        String token = newToken();
        assertTrue(take(jedis, token));
        return token;
    }

    boolean release(Jedis jedis, String token) {
        return jedis.eval(TokenLock.RELEASE, List.of(KEY), List.of(token)).equals(1L);
    }

    void renew(Jedis jedis, String token) {
        assertEquals(1L, jedis.eval(TokenLock.RENEW, List.of(KEY), List.of(token, Long.toString(LEASE.toMillis()))));
    }

    void work(int seconds) {
        yard.advance(Duration.ofSeconds(seconds));
    }
}
