package io.github.idmint.benchmark;

import com.zaxxer.hikari.HikariDataSource;
import io.github.idmint.IdmintClient;
import io.github.idmint.Sequence;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongUnaryOperator;
import me.ahoo.cosid.jdbc.JdbcIdSegmentDistributor;
import me.ahoo.cosid.segment.SegmentChainId;

/**
 * Runs one turn for each line of input, "contender threads milliseconds", and prints its IDs a
 * second. A contender is idmint, or the step of a CosId segment chain.
 *
 * <p>Each has a loop of its own, so that the compiler inlines its call. Both check that a
 * thread's IDs rise, which also keeps them from being optimized away.
 */
public final class Turns {
    /** How many IDs a thread takes between two looks at the clock. */
    private static final int RUN = 10_000;

    private Turns() { }

    /** Takes the idmint server's URL, the JDBC URL of CosId's table, and CosId's steps. */
    public static void main(String[] args) throws InterruptedException, ExecutionException {
        ExecutorService threads = Executors.newCachedThreadPool();
        try (IdmintClient client = IdmintClient.builder(args[0]).build(); HikariDataSource database = new HikariDataSource()) {
            database.setJdbcUrl(args[1]);
            Sequence sequence = client.sequence("row");
            List<String> steps = List.of(args).subList(2, args.length);
            List<SegmentChainId> chains = new ArrayList<>();
            for (String step : steps) {
                chains.add(new SegmentChainId(new JdbcIdSegmentDistributor("bench", step, Long.parseLong(step), database)));
            }
            for (Scanner input = new Scanner(System.in); input.hasNext();) {
                int peer = steps.indexOf(input.next());
                LongUnaryOperator run = peer < 0 ? last -> run(sequence, last) : last -> run(chains.get(peer), last);
                System.out.println(turn(threads, run, input.nextInt(), input.nextLong()));
            }
        } finally {
            threads.shutdown();
        }
    }

    private static double turn(ExecutorService threads, LongUnaryOperator run, int count, long millis) throws InterruptedException, ExecutionException {
        long start = System.nanoTime();
        Callable<Long> caller = () -> {
            long taken = 0;
            for (long last = 0; System.nanoTime() - start < millis * 1_000_000; taken += RUN) {
                last = run.applyAsLong(last);
            }
            return taken;
        };
        long taken = 0;
        for (Future<Long> part : threads.invokeAll(Collections.nCopies(count, caller))) {
            taken += part.get();
        }
        return taken * 1e9 / (System.nanoTime() - start);
    }

    private static long run(Sequence sequence, long from) {
        long last = from;
        for (int i = 0; i < RUN; i++) {
            last = above(last, sequence.next());
        }
        return last;
    }

    private static long run(SegmentChainId chain, long from) {
        long last = from;
        for (int i = 0; i < RUN; i++) {
            last = above(last, chain.generate());
        }
        return last;
    }

    private static long above(long last, long id) {
        if (id <= last) {
            throw new IllegalStateException(id + " came after " + last);
        }
        return id;
    }
}
