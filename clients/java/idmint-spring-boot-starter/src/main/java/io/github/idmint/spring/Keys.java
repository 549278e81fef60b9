package io.github.idmint.spring;

import io.github.idmint.Sequence;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.UUID;
import org.springframework.util.ClassUtils;

/** Draws an ID as the type of an entity's key. */
final class Keys {
    private Keys() { }

    static Object next(Sequence sequence, Class<?> type) {
        if (type == String.class) {
            return sequence.nextString();
        }
        return type == UUID.class ? uuid(sequence) : nextNumber(sequence, type);
    }

    /** Returns an ID that the type holds exactly, since one that was cut short could repeat. */
    static Number nextNumber(Sequence sequence, Class<?> type) {
        Class<?> boxed = ClassUtils.resolvePrimitiveIfNecessary(type);
        if (boxed == Long.class || boxed == String.class) {
            return sequence.next();
        }
        if (boxed == BigInteger.class) {
            return BigInteger.valueOf(sequence.next());
        }
        if (boxed == BigDecimal.class) {
            return BigDecimal.valueOf(sequence.next());
        }
        if (boxed != Integer.class) {
            throw new IllegalStateException("a key of the type " + type.getName() + " cannot take the IDs of sequence \""
                    + sequence.name() + "\": make it a Long or a String");
        }
        long id = sequence.next();
        if (id > Integer.MAX_VALUE) {
            throw new IllegalStateException("the ID " + id + " of sequence \"" + sequence.name() + "\" does not fit an Integer: make the key a Long");
        }
        return (int) id;
    }

    private static UUID uuid(Sequence sequence) {
        String id = sequence.nextString();
        // UUID.fromString also takes shorter groups, and would read two serials as one UUID.
        if (!id.matches("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")) {
            throw new IllegalStateException("the ID " + id + " of sequence \"" + sequence.name() + "\" is no UUID: make the key a String");
        }
        return UUID.fromString(id);
    }
}
