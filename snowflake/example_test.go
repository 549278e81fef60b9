package snowflake_test

import (
	"context"
	"fmt"
	"log"

	"github.com/idmint/idmint/snowflake"
)

func Example() {
	config := snowflake.Config{Datacenter: new(2), Worker: new(7)}
	ids, err := snowflake.New(config)
	if err != nil {
		log.Fatal(err)
	}
	id, err := ids.Next(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	parts, err := snowflake.Decode(config, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Machine)
	// Output: map[datacenter:2 worker:7]
}

func ExampleDecode() {
	parts, err := snowflake.Decode(snowflake.Config{Layout: "discord"}, 175928847299117063)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Time, parts.Machine, parts.Sequence)
	// Output: 2016-04-30 11:18:25.796 +0000 UTC map[process:0 worker:1] 7
}
