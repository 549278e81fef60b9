package io.github.idmint.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.idmint.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.actuate.data.redis.RedisHealthIndicator;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.support.atomic.RedisAtomicLong;

/** Spring Data Redis, as Spring Boot sets it up, against idmint's Redis protocol. */
class SpringDataRedisTest {
    @ParameterizedTest
    @CsvSource({"Lettuce, false", "Lettuce, true", "Jedis, false", "Jedis, true"})
    void countsAsOnRedis(String driver, boolean withToken, @TempDir Path folder) throws Exception {
        Path tokens = Files.writeString(Files.createTempFile(folder, "tokens", ""), "tokens: [{token: " + TestServer.ADMIN + ", role: admin}]");
        try (TestServer server = new TestServer(folder, "--auto-create", "icr:*", withToken ? "--token-file=" + tokens : "--no-auth")) {
            server.define("invoice", "{'kind':'serial','template':'INV-{scope}-{seq:3}'}");
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(RedisAutoConfiguration.class))
                    .withPropertyValues("spring.data.redis.client-type=" + driver, "spring.data.redis.timeout=1m", "spring.data.redis.host=127.0.0.1",
                            "spring.data.redis.port=" + server.port("resp"), "spring.data.redis.password=" + (withToken ? TestServer.ADMIN : ""))
                    .run(context -> {
                        RedisConnectionFactory connections = context.getBean(RedisConnectionFactory.class);
                        assertThat(connections.getClass().getSimpleName()).startsWith(driver);
                        assertThat(new RedisHealthIndicator(connections).health().getStatus()).isEqualTo(Status.UP);
                        atomicLong(connections);
                        template(context.getBean(StringRedisTemplate.class));
                    });
        }
    }

    private static void atomicLong(RedisConnectionFactory connections) {
        RedisAtomicLong counter = new RedisAtomicLong("icr:long", connections);
        assertThat(counter.get()).isZero();
        assertThat(counter.incrementAndGet()).isEqualTo(1);
        assertThat(counter.expire(Duration.ofDays(1))).isTrue();
        assertThat(counter.addAndGet(50)).isEqualTo(51);
        assertThat(new RedisAtomicLong("icr:long", connections).getAndIncrement()).isEqualTo(51);
        counter.set(1L << 53);
        assertThat(counter.incrementAndGet()).isEqualTo((1L << 53) + 1);
        assertThatThrownBy(() -> counter.set(5)).rootCause().hasMessageContaining("icr:long");
        assertThatThrownBy(counter::decrementAndGet).rootCause().hasMessageStartingWith("ERR");
        assertThat(counter.incrementAndGet()).isEqualTo((1L << 53) + 2);
    }

    private static void template(StringRedisTemplate redis) {
        assertThat(redis.opsForValue().increment("icr:order:2026:12:25")).isEqualTo(1);
        assertThat(redis.opsForValue().setIfAbsent("icr:n", "41")).isTrue();
        assertThat(redis.opsForValue().setIfAbsent("icr:n", "0")).isFalse();
        List<Object> pipelined = redis.executePipelined((RedisCallback<Void>) connection -> {
            IntStream.range(0, 3).forEach(i -> connection.stringCommands().incr("icr:n".getBytes(UTF_8)));
            return null;
        });
        assertThat(pipelined).containsExactly(42L, 43L, 44L);
        assertThat(redis.opsForValue().get("icr:n")).isEqualTo("44");
        assertThat(redis.opsForValue().get("unknown")).isNull();
        assertThatThrownBy(() -> redis.opsForValue().increment("unknown")).rootCause().hasMessageContaining("[not_found]");
        byte[] invoice = redis.execute((RedisCallback<byte[]>) connection ->
                (byte[]) connection.execute("NEXT", "invoice".getBytes(UTF_8), "SCOPE".getBytes(UTF_8), "a".getBytes(UTF_8)));
        assertThat(invoice).asString(UTF_8).isEqualTo("INV-a-001");
    }
}
