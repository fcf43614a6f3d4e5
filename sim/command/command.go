// Package command is the sawmill-sim command.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/internal/version"
	"sawmill.dev/sawmill/sim/clouds"
)

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "sawmill-sim",
		Short:         "Simulate what Sawmill talks to",
		SilenceErrors: true,
		Version:       version.String(),
		SilenceUsage:  true,
	}
	root.AddCommand(newCloud())
	return root
}

func newCloud() *cobra.Command {
	var cfg clouds.Config
	var configPath string
	cmd := &cobra.Command{
		Use:   "cloud",
		Short: "Serve simulated AWS and Azure, with no Kubernetes",
		Long: "Serve a simulated AWS account and Azure subscription on loopback until interrupted. It keeps nothing.\n" +
			"EC2's instance types are real, Azure's sizes follow published ratios, and all prices are synthetic.",
		Example: "  sawmill-sim cloud --write-config sawmill.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if lag := cfg.AWS.VisibilityLag; lag >= clouds.ConsistencyWindow {
				return fmt.Errorf("--visibility-lag %s must be shorter than the config's consistency window, %s", lag, clouds.ConsistencyWindow)
			}
			if configPath == "" {
				return errors.New("--write-config is not set; name the file that receives the server's config")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return serve(ctx, cfg, configPath, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Listen, "listen", clouds.AnyPort, "a loopback `ADDR`; port 0 picks a free one")
	flags.StringVar(&configPath, "write-config", "", "the `FILE` that receives a config for \"sawmill serve\" once the cloud is ready")
	flags.DurationVar(&cfg.AWS.VisibilityLag, "visibility-lag", 500*time.Millisecond, "how long EC2 denies that a new instance exists")
	flags.DurationVar(&cfg.AWS.TerminationDelay, "termination-delay", 2*time.Second, "how long an instance stays shutting-down")
	flags.DurationVar(&cfg.Azure.OperationTime, "operation-time", 2*time.Second, "how long Azure takes to create a VM or a Machine")
	flags.DurationVar(&cfg.Azure.GraphLag, "graph-lag", time.Second, "how far Azure Resource Graph is behind")
	return cmd
}

func serve(ctx context.Context, cfg clouds.Config, configPath string, out io.Writer) error {
	simulated, err := clouds.Start(ctx, cfg)
	if err != nil {
		return err
	}
	defer simulated.Stop()
	config := simulated.ServerConfig()
	simulated.AddAzure(&config)
	if err := config.Write(configPath); err != nil {
		return err
	}
	fmt.Fprintf(out, `Simulated AWS (%[1]s) is at %[2]s, with the clusters %[3]s.
Simulated Azure (%[5]s) is at %[6]s, with the cluster %[7]s.
EC2's instance types are real. Prices are synthetic.

  Start a server:   sawmill serve --config %[4]s
  See machines:     curl %[2]s/sim/instances
  Count API calls:  curl %[2]s/sim/calls

Press Ctrl-C to stop.
`, simulated.AWS.Region(), simulated.URL, strings.Join(clouds.Clusters(), " and "), configPath,
		simulated.Azure.Region(), simulated.AzureURL, clouds.AzureCluster)
	return simulated.Wait(ctx)
}
