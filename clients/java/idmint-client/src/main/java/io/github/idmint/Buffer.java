package io.github.idmint;

import io.github.idmint.IdmintException.Denied;
import io.github.idmint.IdmintException.Exhausted;
import io.github.idmint.IdmintException.Unavailable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The IDs of one sequence and scope that were fetched ahead. Callers take from the front block
 * with one atomic add, while the spare one is fetched.
 *
 * <p>Only the lock's holder replaces the front block. A caller has it replaced only if it is
 * still the one that the caller found spent, so callers who run out together discard no fresh one.
 */
final class Buffer {
    private final Definition sequence;
    private final Call call;
    private final Failover servers;
    private final Background background;
    private volatile Block front = Block.EMPTY;

    // The lock guards these.
    private final Pace pace = new Pace();
    private Block spare = Block.EMPTY;
    private CompletableFuture<Void> fetching;
    private long takenFromDiscarded;

    Buffer(Definition sequence, Call call, Failover servers, Background background) {
        this.sequence = sequence;
        this.call = call;
        this.servers = servers;
        this.background = background;
    }

    /** Returns an ID from the ranges in hand, or -1. Only a counter has ranges, so the caller need check nothing first. */
    long fromRanges() {
        Block block = front;
        if (!block.hasRanges()) {
            return -1;
        }
        long index = claim(block);
        return index < block.count() ? block.number(index) : -1;
    }

    long nextNumber() {
        Deadline deadline = null;
        while (true) {
            Block block = front;
            long index = claim(block);
            if (index < block.count()) {
                return block.number(index);
            }
            deadline = refill(block, deadline);
        }
    }

    String nextText() {
        Deadline deadline = null;
        while (true) {
            Block block = front;
            long index = claim(block);
            if (index < block.count()) {
                return block.text(index);
            }
            deadline = refill(block, deadline);
        }
    }

    /** Claims an index. The caller who gets the middle one starts the next fetch. */
    private long claim(Block block) {
        long index = block.claim();
        if (index == block.count() >> 1 && index > 0) {
            prefetch();
        }
        return index;
    }

    private synchronized void prefetch() {
        if (spare == Block.EMPTY) {
            startFetch();
        }
    }

    /** Replaces a spent block, and waits for a fetch if it must. Returns the call's deadline, which its first wait sets. */
    private Deadline refill(Block spent, Deadline deadline) {
        CompletableFuture<Void> fetch;
        synchronized (this) {
            if (front == spent) {
                discardFront();
            }
            if (front != Block.EMPTY) {
                return deadline;
            }
            servers.checkOpen();
            fetch = startFetch();
        }
        Deadline end = deadline == null ? servers.deadline() : deadline;
        await(fetch, end);
        return end;
    }

    private static void await(CompletableFuture<Void> fetch, Deadline end) {
        try {
            fetch.get(end.left(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            throw Failover.interrupted();
        } catch (TimeoutException e) {
            throw new Unavailable("no server sent IDs in time: check the servers and their store");
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IdmintException failure) {
                throw failure.forThisThread();
            }
            throw new IllegalStateException(e.getCause());
        }
    }

    private void discardFront() {
        takenFromDiscarded += front.seal();
        front = spare;
        spare = Block.EMPTY;
    }

    /** Returns the fetch under way, and starts one if there is none. */
    private CompletableFuture<Void> startFetch() {
        if (fetching != null && !fetching.isDone()) {
            return fetching;
        }
        int size = pace.next(takenFromDiscarded + front.taken(), sequence.fetchLimit());
        fetching = background.run(() -> fetch(size));
        return fetching;
    }

    private void fetch(int size) {
        try {
            add(sequence.fetchBlock(call, size));
        } catch (IdmintException e) {
            if (size == 1 || !(e instanceof Exhausted || e instanceof Denied && "count".equals(e.field()))) {
                throw e;
            }
            askForFewer();
        }
    }

    private synchronized void askForFewer() {
        pace.refused();
        fetching = null;
    }

    private synchronized void add(Block fresh) {
        // Noted before the check, so that close either finds this buffer or has stopped it here.
        background.watch(this);
        servers.checkOpen();
        fetching = null;
        if (front == Block.EMPTY) {
            front = fresh;
        } else {
            spare = fresh;
        }
    }

    /** Gives up the blocks that are too old, or all of them. */
    synchronized void sweep(boolean all) {
        while (front != Block.EMPTY && (all || front.expired())) {
            discardFront();
        }
        if (front == Block.EMPTY) {
            background.forget(this);
        }
    }
}
