package io.github.idmint;

import static java.util.Objects.requireNonNull;

import java.time.LocalDate;
import java.util.List;

/**
 * Issues the IDs of one name. It is immutable and safe for concurrent use: {@link #scope} and
 * the like return another view of the same sequence.
 *
 * <p>A call that fails throws an {@link IdmintException}.
 */
public final class Sequence {
    private final IdmintClient client;
    private final Definition definition;
    private final Call call;
    /** Null if the call cannot use one. */
    private final Buffer buffer;

    Sequence(IdmintClient client, Definition definition, Call call, Buffer buffer) {
        this.client = client;
        this.definition = definition;
        this.call = call;
        this.buffer = buffer;
    }

    /** Returns the sequence's name. */
    public String name() {
        return definition.name();
    }

    /** Returns the next ID of a counter, stamp or snowflake. */
    public long next() {
        long id = buffer == null ? -1 : buffer.fromRanges();
        return id >= 0 ? id : nextWithChecks();
    }

    private long nextWithChecks() {
        definition.checkNumeric();
        return buffer != null && definition.buffered() ? buffer.nextNumber() : next(1)[0];
    }

    /** Returns the next IDs of a counter, stamp or snowflake, from one request: at most 100,000. */
    public long[] next(int count) {
        definition.checkNumeric();
        return definition.send(call.next(definition, count, reply -> Block.readNumbers(reply, count)));
    }

    /** Returns the next ID of any kind, as text. */
    public String nextString() {
        return buffer != null && definition.buffered() ? buffer.nextText() : nextStrings(1).get(0);
    }

    /** Returns the next IDs of any kind as text, from one request: at most 100,000. */
    public List<String> nextStrings(int count) {
        return definition.send(call.next(definition, count, reply -> Block.readTexts(reply, count)));
    }

    /** Returns the sequence as one shop or tenant sees it, for a serial that prints {scope}. */
    public Sequence scope(String scope) {
        return with(new Call(requireNonNull(scope, "scope"), call.date(), call.shardKey(), call.key(), call.ref()));
    }

    /** Returns the sequence for a document of another day, which picks the period and is printed. */
    public Sequence on(LocalDate date) {
        return with(new Call(call.scope(), requireNonNull(date, "date"), call.shardKey(), call.key(), call.ref()));
    }

    /** Returns the sequence with a shard key, which every call needs if the sequence has shards. */
    public Sequence shard(long key) {
        return with(new Call(call.scope(), call.date(), key, call.key(), call.ref()));
    }

    /** Returns the sequence with an idempotency key of 1 to 255 bytes. For 24 hours, that key gets the same IDs. */
    public Sequence once(String key) {
        return with(new Call(call.scope(), call.date(), call.shardKey(), requireNonNull(key, "key"), call.ref()));
    }

    /** Returns a gapless sequence with a reference of 1 to 255 bytes, which always gets the same number. */
    public Sequence ref(String ref) {
        return with(new Call(call.scope(), call.date(), call.shardKey(), call.key(), requireNonNull(ref, "ref")));
    }

    private Sequence with(Call other) {
        return new Sequence(client, definition, other, other.bufferable() ? client.scopedBuffer(definition, other) : null);
    }
}
