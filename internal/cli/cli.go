// Package cli is the sawmillctl command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/clientflags"
	"sawmill.dev/sawmill/internal/table"
	"sawmill.dev/sawmill/internal/version"
)

const (
	defaultServer   = "127.0.0.1:7443"
	serverVariable  = "SAWMILL_SERVER"
	clusterVariable = "SAWMILL_CLUSTER"
)

// The exit statuses. Scripts rely on them.
const (
	exitOK       = 0
	exitNegative = 1
	exitFailed   = 2
)

// negativeError means that the command got its answer, and the answer is no.
type negativeError string

func (e negativeError) Error() string { return string(e) }

// lineText is all of an error but its layout. Errors quote what clusters and clouds say, which a terminal must not obey.
var lineText = regexp.MustCompile(`[^\n\t]+`)

// Config is a command line and its surroundings.
type Config struct {
	Args           []string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, cfg Config) int {
	root := newRoot(cfg.Getenv)
	root.SetArgs(append([]string{}, cfg.Args...)) // Given nil, cobra would read os.Args.
	root.SetIn(cfg.Stdin)
	root.SetOut(cfg.Stdout)
	root.SetErr(cfg.Stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	fmt.Fprintln(cfg.Stderr, "sawmillctl:", lineText.ReplaceAllStringFunc(err.Error(), table.Printable))
	if _, ok := errors.AsType[negativeError](err); ok {
		return exitNegative
	}
	return exitFailed
}

// options holds the flags that every command takes.
type options struct {
	server      string
	cluster     string
	credentials client.Credentials
	timeout     time.Duration
	format      format
	// wide adds columns to a table.
	wide bool
}

func newRoot(getenv func(string) string) *cobra.Command {
	root := &cobra.Command{
		Use:   "sawmillctl",
		Short: "See a fleet of clusters, claim machines and roll nodes",
		Long: "See a fleet of clusters, claim machines and roll nodes.\n" +
			"The exit status is 0 for success, 1 if the answer is no, and 2 if the command could not get one.",
		SilenceErrors: true,
		Version:       version.String(),
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	o := &options{format: formatTable}
	flags := root.PersistentFlags()
	flags.StringVar(&o.server, "server", cmp.Or(getenv(serverVariable), defaultServer), "the server's HOST:PORT (env "+serverVariable+")")
	flags.StringVar(&o.cluster, "cluster", getenv(clusterVariable), "the cluster's name in the server's config (env "+clusterVariable+")")
	clientflags.Add(flags, "", getenv, &o.credentials)
	flags.DurationVar(&o.timeout, "timeout", client.DefaultTimeout, "how long the command may take; commands that wait have longer defaults")
	flags.VarP(outputFlag{o}, "output", "o", "table, wide, json or yaml")
	addSection(root, "See the fleet", newClusters(o), newNodes(o), newInstances(o), newPromises(o), newCost(o), newShortages(o), newBudget(o))
	addSection(root, "Find out why, or what would happen", newDoctor(o), newCheck(o), newInstanceTypes(o), newExplain(o), newDiff(o), newMigrate(o))
	addSection(root, "Change machines", newClaim(o), newRollout(o), newDrain(o), newGroup(o))
	o.addCompletions(root)
	return root
}

// addSection lists commands in the help under a title.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func (o *options) requireCluster() error {
	if o.cluster == "" {
		return fmt.Errorf("no cluster is named; pass --cluster NAME or set %s", clusterVariable)
	}
	return nil
}

func (o *options) requireTimeout() error {
	if o.timeout <= 0 {
		return fmt.Errorf("--timeout is %s; give a positive time, such as 30s", o.timeout)
	}
	return nil
}

// dial needs no cluster.
func (o *options) dial() (*client.Client, error) {
	if err := o.requireTimeout(); err != nil {
		return nil, err
	}
	return client.Dial(client.Config{Address: o.server, Cluster: o.cluster, Credentials: o.credentials})
}

// withServer runs calls for the named cluster against the server, all within the timeout.
func (o *options) withServer(ctx context.Context, calls func(context.Context, *client.Client) error) error {
	if err := o.requireCluster(); err != nil {
		return err
	}
	server, err := o.dial()
	if err != nil {
		return err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	return calls(ctx, server)
}

// commandGroup refuses an unknown subcommand, for which cobra would print help and succeed.
func commandGroup(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}
