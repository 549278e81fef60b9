/**
 * Draws IDs from idmint servers over HTTP. Start with {@link io.github.idmint.IdmintClient}.
 */
package io.github.idmint;
