package tls;

import contract.TokenLock;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.SslOptions;
import java.net.URI;
import java.util.function.Consumer;
import javax.net.ssl.TrustManagerFactory;
import lettuce.LettuceCalls;

class LettuceTest implements TlsContract {
    @Override
    public void withConnection(URI url, TrustManagerFactory trust, Consumer<TokenLock.Calls> work) {
        try (RedisClient client = RedisClient.create(url.toString())) {
            SslOptions tls = SslOptions.builder().trustManager(trust).build();
            client.setOptions(ClientOptions.builder().sslOptions(tls).build());
            work.accept(new LettuceCalls(client.connect().sync(), () -> {}));
        }
    }
}
