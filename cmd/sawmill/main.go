// Command sawmill is the server that provisions nodes for many Kubernetes clusters.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/internal/version"
)

func main() {
	root := &cobra.Command{
		Use:           "sawmill",
		Short:         "Provision nodes for many Kubernetes clusters",
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       version.String(),
	}
	root.AddCommand(newServeCommand(), newConfigCommand())
	if err := root.ExecuteContext(untilSignalled()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// untilSignalled returns a context that the first SIGINT or SIGTERM ends. The second ends the process.
func untilSignalled() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		fmt.Fprintln(os.Stderr, "stopped by a second signal")
		os.Exit(1)
	}()
	return ctx
}
