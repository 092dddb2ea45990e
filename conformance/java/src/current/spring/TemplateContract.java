package spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.Client;
import contract.Leases;
import contract.TokenLock;
import contract.TokenLockContract;
import harness.Server;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.DefaultRedisScript;

/** Locks written on Spring Data Redis's template, whichever driver is under it. */
interface TemplateContract extends TokenLockContract {
    Connections open(Server server);

    @Override
    default Client<TokenLock> connect(Server server) {
        Connections connections = open(server);
        StringRedisTemplate template = connections.template();
        return TokenLock.client(new TokenLock.Calls() {
            @Override
            public boolean setIfAbsent(String key, String token, Duration lease) {
                return template.opsForValue().setIfAbsent(key, token, lease);
            }

            @Override
            public Object eval(String script, List<String> keys, List<String> arguments) {
                return template.execute(new DefaultRedisScript<>(script, Long.class), keys, arguments.toArray());
            }
        }, connections::close);
    }

    /** A common recipe, and unsafe: neither the renewal nor the release checks the owner. */
    @Test
    default void expireRenewsAndDeleteReleases(Server server) {
        server.draws("blind-renewal", "blind-release");
        // With no atomic check of the owner, only its name shows that this is a lock.
        String key = "lock:" + NAME;
        StringRedisTemplate template = server.closeAfterTest(open(server)).template();
        assertTrue(template.opsForValue().setIfAbsent(key, UUID.randomUUID().toString(), LONG_LEASE));
        assertFalse(template.opsForValue().setIfAbsent(key, UUID.randomUUID().toString(), LONG_LEASE));

        Duration longer = LONG_LEASE.multipliedBy(2);
        assertTrue(template.expire(key, longer));
        Leases.assertFresh(longer, server, key);

        assertTrue(template.delete(key));
        assertFalse(template.hasKey(key));
    }

    @Test
    default void aScriptAcquiresWithLowerCaseOptionsAndALuaNumber(Server server) {
        StringRedisTemplate template = server.closeAfterTest(open(server)).template();
        DefaultRedisScript<Boolean> acquire = new DefaultRedisScript<>(
                "if redis.call('set', KEYS[1], ARGV[1], 'nx', 'px', 300000) then return true else return false end",
                Boolean.class);
        String token = UUID.randomUUID().toString();
        assertTrue(template.execute(acquire, List.of(NAME), token));
        Leases.assertFresh(Duration.ofMillis(300_000), server, NAME);
        assertFalse(template.execute(acquire, List.of(NAME), UUID.randomUUID().toString()));

        DefaultRedisScript<Long> release = new DefaultRedisScript<>(TokenLock.RELEASE, Long.class);
        assertEquals(1, template.execute(release, List.of(NAME), token));
    }
}
