package io.github.idmint;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A real idmint server on loopback. Servers in one folder share a store. */
public final class TestServer implements AutoCloseable {
    /** Has every role, if the server's token file lists it. */
    public static final String ADMIN = "admin-0123456789abcdef";

    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final Process process;
    private final Path log;
    private final String url;

    /** Starts a server, with more flags of idmint serve. */
    public TestServer(Path folder, String... flags) throws Exception {
        List<String> command = new ArrayList<>(List.of(System.getProperty("idmint.command"), "serve", "--json",
                "--store", "sqlite:" + folder.resolve("idmint.db"), "--http", "127.0.0.1:0", "--resp", "127.0.0.1:0"));
        command.addAll(List.of(flags));
        log = Files.createTempFile(folder, "server", ".log");
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("IDMINT_"));
        process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        eventually(() -> port("resp") > 0 || !process.isAlive());
        assertTrue(process.isAlive(), Files.readString(log));
        url = "http://127.0.0.1:" + port("http");
    }

    /** Waits for a condition, and fails if it never comes. */
    public static void eventually(Callable<Boolean> condition) throws Exception {
        Deadline end = Deadline.after(Duration.ofMinutes(1));
        while (!condition.call()) {
            assertTrue(!end.passed(), "waited in vain");
            Thread.sleep(5);
        }
    }

    /** Returns the port of http or resp, or 0 before it listens. */
    public int port(String protocol) throws IOException {
        Matcher line = Pattern.compile("\"protocol\":\"" + protocol + "\",\"address\":\"127.0.0.1:(\\d+)\"").matcher(Files.readString(log));
        return line.find() ? Integer.parseInt(line.group(1)) : 0;
    }

    /** Returns the URL of the HTTP API. */
    public String url() {
        return url;
    }

    /** Defines a sequence from JSON, in which ' stands for a double quote. */
    public void define(String name, String spec) throws IOException, InterruptedException {
        send("PUT", name, spec);
    }

    /** Sends a request below /v1/sequences, which must succeed, and returns the reply. */
    public String send(String method, String path, String body) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url + "/v1/sequences/" + path)).header("Authorization", "Bearer " + ADMIN)
                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"'))).build();
        HttpResponse<String> reply = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
        assertEquals(2, reply.statusCode() / 100, reply.body());
        return reply.body();
    }

    /** Ends the server as kill -9 does. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
    }
}
