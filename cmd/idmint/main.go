// Command idmint hands out unique IDs and order numbers, from a shell or as a
// server. Run "idmint --help" for its commands.
package main

import (
	"os"

	"github.com/idmint/idmint/internal/cli"
)

func main() { os.Exit(cli.Main()) }
