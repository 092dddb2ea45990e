package contract;

import static org.junit.jupiter.api.Assertions.assertEquals;

import harness.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.UUID;

/** The lock that teams write themselves: SET NX with a random token, and scripts that check the token. */
public final class TokenLock implements RenewableContender {
    public static final String RELEASE =
            "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";
    public static final String RENEW = "if redis.call('get', KEYS[1]) == ARGV[1] "
            + "then return redis.call('pexpire', KEYS[1], ARGV[2]) else return 0 end";

    /** The two calls that it needs from a client library. */
    public interface Calls {
        boolean setIfAbsent(String key, String token, Duration lease);

        Object eval(String script, List<String> keys, List<String> arguments);
    }

    private final Calls calls;
    private final String name;
    private final Duration lease;
    private String token = UUID.randomUUID().toString();

    private TokenLock(Calls calls, String name, Duration lease) {
        this.calls = calls;
        this.name = name;
        this.lease = lease;
    }

    public static Client<TokenLock> client(Calls calls, Runnable shutdown) {
        return new Client<>((name, lease) -> new TokenLock(calls, name, lease), shutdown);
    }

    @Override
    public boolean tryAcquire() {
        token = UUID.randomUUID().toString();
        return calls.setIfAbsent(name, token, lease);
    }

    @Override
    public void acquire() {
        Waiting.spin(this::tryAcquire);
    }

    @Override
    public boolean renew(Duration newLease) {
        return run(RENEW, token, Long.toString(newLease.toMillis())) == 1;
    }

    @Override
    public void release() {
        assertEquals(1, run(RELEASE, token));
    }

    @Override
    public void assertReleaseRefused() {
        assertEquals(0, run(RELEASE, token));
    }

    private long run(String script, String... arguments) {
        return (Long) calls.eval(script, List.of(name), List.of(arguments));
    }
}
