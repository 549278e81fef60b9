package io.github.idmint;

import io.github.idmint.IdmintException.Unavailable;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** A client's threads, which fetch ahead and give up IDs that have waited too long. */
final class Background {
    private static final int MAX_THREADS = 32;
    private static final int MAX_QUEUED = 4096;
    private static final long SWEEP_MILLIS = 250;

    private final ThreadPoolExecutor fetchers =
            new ThreadPoolExecutor(MAX_THREADS, MAX_THREADS, 10, TimeUnit.SECONDS, new ArrayBlockingQueue<>(MAX_QUEUED), Background::daemon);
    /** Has a thread of its own, which no fetch can hold up. */
    private final ScheduledExecutorService sweeper = Executors.newSingleThreadScheduledExecutor(Background::daemon);
    /** The buffers that have a block. */
    private final Set<Buffer> watched = ConcurrentHashMap.newKeySet();

    Background() {
        fetchers.allowCoreThreadTimeOut(true);
        sweeper.scheduleWithFixedDelay(() -> sweep(false), SWEEP_MILLIS, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
    }

    private static Thread daemon(Runnable work) {
        Thread thread = new Thread(work, "idmint");
        thread.setDaemon(true);
        return thread;
    }

    CompletableFuture<Void> run(Runnable work) {
        try {
            return CompletableFuture.runAsync(work, fetchers);
        } catch (RejectedExecutionException e) {
            return CompletableFuture.failedFuture(new Unavailable("the client has too many fetches waiting: check the servers, and try again"));
        }
    }

    void watch(Buffer buffer) {
        watched.add(buffer);
    }

    void forget(Buffer buffer) {
        watched.remove(buffer);
    }

    private void sweep(boolean all) {
        watched.forEach(buffer -> buffer.sweep(all));
    }

    void close() {
        sweeper.shutdownNow();
        // Queued fetches still run, and fail at once, so that their callers hear of it.
        fetchers.shutdown();
        sweep(true);
    }
}
