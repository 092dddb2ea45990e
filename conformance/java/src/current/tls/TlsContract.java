package tls;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import contract.TokenLock;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Test;

/** A client on a server that takes only TLS, as a user who may touch no key but {@code lock:*}. */
interface TlsContract {
    Duration LEASE = Duration.ofMinutes(10);

    void withConnection(URI url, TrustManagerFactory trust, Consumer<TokenLock.Calls> work) throws Exception;

    @Test
    default void aUserTakesItsOwnLocksAndNoOthers() throws Exception {
        withConnection(URI.create(System.getenv("TLS_URL")), trust(), calls -> {
            assertTrue(calls.setIfAbsent("lock:tls", "first", LEASE));
            assertFalse(calls.setIfAbsent("lock:tls", "second", LEASE));
            assertEquals(1L, calls.eval(TokenLock.RELEASE, List.of("lock:tls"), List.of("first")));
            Exception denial = assertThrows(RuntimeException.class, () -> calls.setIfAbsent("other", "first", LEASE));
            assertTrue(denial.getMessage().startsWith("NOPERM"), denial.getMessage());
        });
    }

    private static TrustManagerFactory trust() throws Exception {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        try (InputStream file = Files.newInputStream(Path.of(System.getenv("TLS_CA_FILE")))) {
            store.setCertificateEntry("authority", CertificateFactory.getInstance("X.509").generateCertificate(file));
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(store);
        return trust;
    }
}
