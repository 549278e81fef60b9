package io.github.idmint;

import static io.github.idmint.Checks.distinct;
import static io.github.idmint.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpHandler;
import io.github.idmint.IdmintException.NotFound;
import io.github.idmint.IdmintException.Unavailable;
import io.github.idmint.IdmintException.UnsafeStore;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The client among servers that die, hang or talk nonsense. */
class FailoverTest {
    private static final HttpHandler SILENT = exchange -> { };
    private static final HttpHandler STOPS_IN_THE_BODY = exchange -> {
        exchange.sendResponseHeaders(200, 1000);
        exchange.getResponseBody().write('{');
        exchange.getResponseBody().flush();
    };

    @Test
    void noCallFailsWhenAServerIsKilled(@TempDir Path folder) throws Exception {
        try (TestServer first = new TestServer(folder); TestServer second = new TestServer(folder);
                IdmintClient idmint = IdmintClient.builder(first.url() + " , " + second.url() + "/").buffer(200).build()) {
            first.define("n", "{'kind':'counter','order':'trend'}");
            AtomicInteger calls = new AtomicInteger();
            distinct(4, 5_000, () -> {
                if (calls.incrementAndGet() == 10_000) {
                    first.kill();
                }
                return idmint.sequence("n").next();
            });
            assertEquals(List.of(false, true), idmint.health().stream().map(ServerHealth::ready).toList());
        }
    }

    @Test
    void serverOnAnotherStoreIsRefused(@TempDir Path ours, @TempDir Path theirs) throws Exception {
        try (TestServer first = new TestServer(ours); TestServer second = new TestServer(theirs);
                IdmintClient idmint = IdmintClient.builder(first.url(), second.url()).timeout(Duration.ofMinutes(1)).build()) {
            first.define("n", "{'kind':'counter','order':'trend'}");
            Thread.sleep(5); // so that the two differ in when they were defined
            second.define("n", "{'kind':'counter','order':'trend'}");
            Sequence sequence = idmint.sequence("n");
            first.kill();
            refused(UnsafeStore.class, "one store", sequence::next);
        }
    }

    @Test
    void passesOverServersThatHangOrFail(@TempDir Path folder) throws Exception {
        try (TestServer real = new TestServer(folder); Stub hung = new Stub(STOPS_IN_THE_BODY);
                Stub gateway = new Stub(exchange -> Stub.reply(exchange, 502, "<h1>Bad Gateway</h1>"));
                Stub stranger = new Stub(exchange -> Stub.reply(exchange, 200, "{'ids':['7']}"));
                IdmintClient idmint = IdmintClient.builder(hung.url(), gateway.url(), stranger.url(), real.url()).build()) {
            real.define("n", "{'kind':'counter'}");
            assertEquals(1, idmint.sequence("n").next());
            assertTrue(hung.requests() > 0 && gateway.requests() > 0 && stranger.requests() > 0);
        }
    }

    @Test
    void trustsOnlyTheCertificatesThatItIsGiven(@TempDir Path folder) throws Exception {
        String cert = System.getProperty("idmint.cert");
        KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
        trusted.load(null, null);
        try (InputStream pem = Files.newInputStream(Path.of(cert))) {
            trusted.setCertificateEntry("idmint", CertificateFactory.getInstance("X.509").generateCertificate(pem));
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(trusted);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        try (TestServer secure = new TestServer(folder, "--tls-cert", cert, "--tls-key", System.getProperty("idmint.key"))) {
            IdmintClient.Builder builder = IdmintClient.builder("https://127.0.0.1:" + secure.port("http"));
            try (IdmintClient wary = builder.build(); IdmintClient trusting = builder.sslContext(context).build()) {
                refused(Unavailable.class, "SSLHandshakeException", () -> wary.sequence("n"));
                refused(NotFound.class, "\"n\"", () -> trusting.sequence("n"));
            }
        }
    }

    @Test
    void waitsAreBounded() throws Exception {
        for (HttpHandler hang : List.of(SILENT, STOPS_IN_THE_BODY)) {
            try (Stub hung = new Stub(hang); IdmintClient idmint = IdmintClient.builder(hung.url()).timeout(Duration.ofMillis(200)).build()) {
                refused(Unavailable.class, "in time", () -> idmint.sequence("n"));
                Thread.currentThread().interrupt();
                refused(Unavailable.class, "interrupted", () -> idmint.sequence("n"));
                assertTrue(Thread.interrupted());
            }
        }
    }

    @Test
    void takesListsFromAServerWithoutRanges() throws Exception {
        AtomicInteger askedForRanges = new AtomicInteger();
        AtomicInteger last = new AtomicInteger();
        try (Stub old = new Stub(exchange -> {
            String path = exchange.getRequestURI().getPath();
            if (path.endsWith("/ranges")) {
                askedForRanges.incrementAndGet();
                Stub.reply(exchange, 404, "{'code':'no_route'}");
            } else {
                Stub.reply(exchange, 200, path.endsWith("/next") ? "{'ids':['" + last.incrementAndGet() + "']}" : Stub.STATUS);
            }
        }); IdmintClient idmint = IdmintClient.builder(old.url()).buffer(1).build()) {
            assertEquals(List.of(1L, 2L), List.of(idmint.sequence("n").next(), idmint.sequence("n").next()));
            assertEquals(1, askedForRanges.get());
        }
    }
}
