// Package idmint hands out unique IDs and order numbers to many processes at
// once, from the store that they already share.
//
// Open a [Mint] on a store, define a [Sequence], and draw from it:
//
//	st, err := sqlitestore.Open(ctx, "idmint.db")
//	mint, err := idmint.Open(ctx, st)
//	orders, err := mint.Define(ctx, "order", idmint.Spec{Kind: idmint.Stamp})
//	id, err := orders.Next(ctx)
//
// A sequence never gives the same ID twice, for as long as its store keeps the
// writes that it acknowledged. Every ID comes from a range that the store granted
// once, and no clock can change that. When an outcome is in doubt, the caller
// gets an error and the range is left as a gap. UUIDs and ULIDs are the
// exception: they are unique by chance.
//
// For numbers that must leave no gap, such as those of invoices, see [Sequence.Ref].
//
// IDs are unique within a sequence, not across sequences or stores.
package idmint
