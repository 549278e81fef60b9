package io.github.idmint;

import java.time.Duration;

/** A time on the monotonic clock. */
record Deadline(long nanoTime) {
    static Deadline after(Duration wait) {
        return new Deadline(System.nanoTime() + wait.toNanos());
    }

    /** Returns the nanoseconds that are left, and at least 1, as timeouts must be positive. */
    long left() {
        return Math.max(nanoTime - System.nanoTime(), 1);
    }

    boolean passed() {
        return nanoTime - System.nanoTime() <= 0;
    }
}
