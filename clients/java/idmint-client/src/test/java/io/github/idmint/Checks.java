package io.github.idmint;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.function.Executable;

final class Checks {
    private Checks() { }

    static <T extends IdmintException> T refused(Class<T> type, String words, Executable call) {
        T failure = assertThrows(type, call);
        assertTrue(failure.getMessage().contains(words), failure.getMessage());
        return failure;
    }

    /** Has each of some threads take IDs, of which no two may be the same. */
    static void distinct(int threads, int each, LongSupplier next) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        Callable<long[]> caller = () -> LongStream.generate(next).limit(each).toArray();
        List<long[]> parts = new ArrayList<>();
        try {
            for (Future<long[]> part : pool.invokeAll(Collections.nCopies(threads, caller))) {
                parts.add(part.get());
            }
        } finally {
            pool.shutdown();
        }
        assertEquals((long) threads * each, parts.stream().flatMapToLong(Arrays::stream).distinct().count());
    }
}
