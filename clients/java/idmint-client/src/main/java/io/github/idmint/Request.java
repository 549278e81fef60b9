package io.github.idmint;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.function.Function;

/**
 * One call of the HTTP API.
 *
 * @param target the path and the query
 * @param key the idempotency key to send as a header, or null
 * @param reader reads a success, and throws IllegalArgumentException if it makes no sense: a
 *     proxy or a wrong address may answer 200 too
 * @param optional whether an older server lacks the route, or a proxy may not pass it
 */
record Request<T>(String method, String target, String key, Function<Json, T> reader, boolean optional) {
    static <T> Request<T> get(String target, Function<Json, T> reader) {
        return new Request<>("GET", target, null, reader, false);
    }

    /** Returns the path of a sequence. The server checks the name, if it can get that far. */
    static String path(String name) {
        if (name.isEmpty() || !Character.isLetterOrDigit(name.codePointAt(0))) {
            throw new IdmintException.Invalid("\"" + name + "\" is no name of a sequence: start with a letter or a digit", "name");
        }
        return "/v1/sequences/" + encode("name", name);
    }

    /** Percent-encodes the value of a field. */
    static String encode(String field, String value) {
        // The encoder would turn each into '?', so that two different keys got the same IDs.
        if (!UTF_8.newEncoder().canEncode(value)) {
            throw new IdmintException.Invalid("the " + field + " holds half of a surrogate pair: give whole characters", field);
        }
        return URLEncoder.encode(value, UTF_8).replace("+", "%20");
    }
}
