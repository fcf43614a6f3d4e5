// Command sawmillctl is the operator's command: it shows the fleet, claims machines and rolls nodes.
package main

import (
	"context"
	"os"

	"sawmill.dev/sawmill/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), cli.Config{
		Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}))
}
