package tls;

import contract.TokenLock;
import harness.Waiting;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.params.SetParams;

class JedisTest implements TlsContract {
    @Override
    @SuppressWarnings("deprecation") // Jedis's newer options read authorities only from a key store's file.
    public void withConnection(URI url, TrustManagerFactory trust, Consumer<TokenLock.Calls> work) throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        String[] login = url.getUserInfo().split(":");
        DefaultJedisClientConfig config = DefaultJedisClientConfig.builder()
                .user(login[0])
                .password(login[1])
                .ssl(true)
                .sslSocketFactory(context.getSocketFactory())
                .timeoutMillis(Waiting.PATIENCE_MS)
                .build();
        try (RedisClient client =
                RedisClient.builder().hostAndPort(url.getHost(), url.getPort()).clientConfig(config).build()) {
            work.accept(new TokenLock.Calls() {
                @Override
                public boolean setIfAbsent(String key, String token, Duration lease) {
                    return "OK".equals(client.set(key, token, SetParams.setParams().nx().px(lease.toMillis())));
                }

                @Override
                public Object eval(String script, List<String> keys, List<String> arguments) {
                    return client.eval(script, keys, arguments);
                }
            });
        }
    }
}
