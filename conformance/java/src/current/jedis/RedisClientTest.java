package jedis;

import contract.Client;
import contract.TokenLock;
import contract.TokenLockContract;
import harness.Server;
import harness.Waiting;
import java.time.Duration;
import java.util.List;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.params.SetParams;

/** The client that Jedis now recommends, which negotiates RESP3. */
class RedisClientTest implements TokenLockContract {
    @Override
    public Client<TokenLock> connect(Server server) {
        RedisClient client = RedisClient.builder()
                .hostAndPort(server.host(), server.port())
                .clientConfig(DefaultJedisClientConfig.builder().timeoutMillis(Waiting.PATIENCE_MS).build())
                .build();
        return TokenLock.client(new TokenLock.Calls() {
            @Override
            public boolean setIfAbsent(String key, String token, Duration lease) {
                return "OK".equals(client.set(key, token, SetParams.setParams().nx().px(lease.toMillis())));
            }

            @Override
            public Object eval(String script, List<String> keys, List<String> arguments) {
                return client.eval(script, keys, arguments);
            }
        }, client::close);
    }
}
