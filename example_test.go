package idmint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store/memstore"
)

func Example() {
	ctx := context.Background()
	mint, err := idmint.Open(ctx, memstore.New()) // in production: sqlitestore.Open, redisstore.Open…
	if err != nil {
		log.Fatal(err)
	}
	defer mint.Close()

	invoices, err := mint.Define(ctx, "invoice", idmint.Spec{Kind: idmint.Serial, Template: "INV-{scope}-{seq:6}"})
	if err != nil {
		log.Fatal(err)
	}
	berlin := invoices.Scope("berlin")
	fmt.Println(berlin.NextString(ctx))
	fmt.Println(berlin.Once("cart-17").NextString(ctx))
	fmt.Println(berlin.Once("cart-17").NextString(ctx))
	fmt.Println(invoices.Scope("paris").NextString(ctx))
	// Output:
	// INV-berlin-000001 <nil>
	// INV-berlin-000002 <nil>
	// INV-berlin-000002 <nil>
	// INV-paris-000001 <nil>
}
