package io.github.idmint;

import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A map of at most 1,024 entries, which forgets the oldest first. Reading takes no lock. */
final class Table<K, V> {
    private static final int MAX_ENTRIES = 1024;

    private final Map<K, V> values = new ConcurrentHashMap<>();
    private final Queue<K> order = new ArrayDeque<>();

    /** Returns a key's value. Several callers may each make one, and all get the one that is kept. */
    V get(K key, Supplier<V> make) {
        V known = values.get(key);
        return known == null ? keep(key, make.get()) : known;
    }

    private synchronized V keep(K key, V fresh) {
        V known = values.putIfAbsent(key, fresh);
        if (known != null) {
            return known;
        }
        order.add(key);
        if (order.size() > MAX_ENTRIES) {
            values.remove(order.remove());
        }
        return fresh;
    }
}
