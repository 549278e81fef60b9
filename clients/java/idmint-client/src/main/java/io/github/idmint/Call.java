package io.github.idmint;

import java.time.LocalDate;
import java.util.function.Function;

/** What a caller says of the IDs that it wants. Each part is null if it is not given. */
record Call(String scope, LocalDate date, Long shardKey, String key, String ref) {
    static final Call PLAIN = new Call(null, null, null, null, null);

    /** Reports whether IDs that were fetched before the call was made can serve it. */
    boolean bufferable() {
        return date == null && shardKey == null && key == null && ref == null;
    }

    /** Returns the request for a list of IDs. */
    <T> Request<T> next(Definition sequence, int count, Function<Json, T> reader) {
        // Proxies log queries, so a key goes in the header unless that would change it.
        boolean inHeader = key != null && key.matches("[!-~]+");
        String target = target(sequence, "/next", count) + parameter("idempotency_key", inHeader ? null : key);
        return new Request<>("POST", target, inHeader ? key : null, reader, false);
    }

    /** Returns the request for IDs as ranges. */
    Request<Block> ranges(Definition sequence, int count) {
        return new Request<>("POST", target(sequence, "/ranges", count), null, reply -> Block.ofRanges(reply, count), true);
    }

    private String target(Definition sequence, String route, int count) {
        return Request.path(sequence.name()) + route + "?count=" + count + parameter("created", sequence.created())
                + parameter("scope", scope) + parameter("date", date) + parameter("shard_key", shardKey) + parameter("ref", ref);
    }

    private static String parameter(String name, Object value) {
        return value == null ? "" : "&" + name + "=" + Request.encode(name, value.toString());
    }
}
