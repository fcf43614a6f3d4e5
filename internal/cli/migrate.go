package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/internal/plural"
)

func newMigrate(o *options) *cobra.Command {
	cmd := commandGroup("migrate", "Check a cluster before Sawmill replaces its upstream provider")
	cmd.AddCommand(newMigrateCheck(o))
	return cmd
}

func newMigrateCheck(o *options) *cobra.Command {
	var kube kubeOptions
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say what a swap would refuse, drift or terminate, and which config it needs",
		Long: "Read a cluster that runs the upstream provider for AWS or Azure, and change nothing in it or in its cloud.\n" +
			"Without a server that knows the cluster, it proposes a config and says what it could not check. --cluster defaults to upstream's CLUSTER_NAME.\n" +
			"The exit status is 0 if the swap is safe, 1 if it is not or that is unproven, and 2 if the cluster could not be read.",
		Example: "  sawmillctl migrate check --write-dir blue\n  sawmillctl --cluster blue migrate check --deployment karpenter/karpenter",
		Args:    cobra.NoArgs,
	}
	kube.addFlags(cmd.Flags())
	deployment := cmd.Flags().String("deployment", "", "upstream's Deployment, as `NAMESPACE/NAME` (default the only one)")
	dir := cmd.Flags().String("write-dir", "", "write the proposed config and chart values to this `folder`, instead of printing them")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := o.requireTimeout(); err != nil {
			return err
		}
		reader, err := o.readCluster(&kube)
		if err != nil {
			return err
		}
		report, err := migrate.Check(cmd.Context(), migrate.Config{
			Kube: reader, Deployment: *deployment, Cluster: o.cluster, Timeout: o.timeout,
			Dial: func(cluster string) (*client.Client, error) {
				o.cluster = cluster
				return o.dial()
			},
		})
		if err != nil {
			return err
		}
		s := o.screen(cmd)
		if *dir != "" {
			if err := writeProposal(*dir, report.Files); err != nil {
				return err
			}
			s.note("The proposed files are in %s. Confirm each value that is marked CHECK.", *dir)
		}
		if err := drawMigration(s, report, *dir == ""); err != nil {
			return err
		}
		return migrationOutcome(s, report)
	}
	return cmd
}

// writeProposal replaces no file, since a person may have completed it.
func writeProposal(dir string, files []migrate.File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if text, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if err == nil && string(text) != file.Text {
			return fmt.Errorf("%s exists with other content, so nothing was written; leave out --write-dir, or name another folder", path)
		}
	}
	err := os.MkdirAll(dir, 0o750)
	for _, file := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), 0o600)
		}
	}
	return err
}

func migrationOutcome(s screen, report *migrate.Report) error {
	counts := fmt.Sprintf("%s, %d unchecked, %s",
		plural.Count(report.Count(migrate.Blocker), "blocker"), report.Count(migrate.Unchecked), plural.Count(report.Count(migrate.Warning), "warning"))
	switch report.Verdict {
	case migrate.Safe:
		s.note("The swap is safe: %s.", counts)
		return nil
	case migrate.Unproven:
		return negativeError("the swap is not proven safe: " + counts)
	default:
		return negativeError("the swap is not safe: " + counts)
	}
}
