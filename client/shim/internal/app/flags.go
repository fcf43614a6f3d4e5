package app

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/utils/env"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/report"
	"sawmill.dev/sawmill/internal/clientflags"
)

const leaseNamespaceFlag = "leader-election-namespace"

// flags are the shim's settings. Karpenter parses them with its own.
type flags struct {
	printVersion   bool
	server         string
	cluster        string
	credentials    sawmill.Credentials
	intervalText   string
	orphanInterval time.Duration
	reportText     string
	reportInterval time.Duration
}

func (f *flags) AddFlags(fs *options.FlagSet) {
	fs.BoolVar(&f.printVersion, "version", false, "Print the version, and exit.")
	fs.StringVar(&f.server, "sawmill-server", os.Getenv("SAWMILL_SERVER"),
		"The Sawmill server's address, as host:port. Required. Env: SAWMILL_SERVER")
	fs.StringVar(&f.cluster, "sawmill-cluster", os.Getenv("SAWMILL_CLUSTER"),
		"This cluster's name in the server's config. Required. Env: SAWMILL_CLUSTER")
	clientflags.Add(fs, "sawmill-", os.Getenv, &f.credentials)
	fs.StringVar(&f.intervalText, "sawmill-orphan-interval", env.WithDefaultString("SAWMILL_ORPHAN_INTERVAL", "1m"),
		"How often to look for machines that no NodeClaim has. Env: SAWMILL_ORPHAN_INTERVAL")
	fs.StringVar(&f.reportText, "sawmill-report-interval", env.WithDefaultString("SAWMILL_REPORT_INTERVAL", "10s"),
		"How often to report the cluster's state to the server. Env: SAWMILL_REPORT_INTERVAL")
}

// Parse runs after Karpenter's own, which has read the arguments into every flag.
func (f *flags) Parse(fs *options.FlagSet, _ ...string) error {
	var faults []error
	if fs.NArg() > 0 {
		faults = append(faults, fmt.Errorf("unexpected argument %q: the shim takes only flags, written --name=value", fs.Arg(0)))
	}
	if f.server == "" {
		faults = append(faults, errors.New("--sawmill-server (or SAWMILL_SERVER) is required: give the server's address as host:port"))
	}
	if f.cluster == "" {
		faults = append(faults, errors.New("--sawmill-cluster (or SAWMILL_CLUSTER) is required: give this cluster's name in the server's config"))
	}
	var err error
	if f.orphanInterval, err = time.ParseDuration(f.intervalText); err != nil || f.orphanInterval <= 0 {
		faults = append(faults, fmt.Errorf("--sawmill-orphan-interval (or SAWMILL_ORPHAN_INTERVAL) is %q: give a positive duration, such as 1m", f.intervalText))
	}
	if f.reportInterval, err = time.ParseDuration(f.reportText); err != nil || f.reportInterval < report.MinInterval || f.reportInterval > report.MaxInterval {
		faults = append(faults, fmt.Errorf("--sawmill-report-interval (or SAWMILL_REPORT_INTERVAL) is %q: give a duration from %s to %s, such as 10s",
			f.reportText, report.MinInterval, report.MaxInterval))
	}
	// Outside a pod there is no namespace of our own to hold the lease.
	if fs.Lookup(leaseNamespaceFlag).Value.String() == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		faults = append(faults, fs.Set(leaseNamespaceFlag, metav1.NamespaceSystem))
	}
	return errors.Join(faults...)
}

func (*flags) ToContext(ctx context.Context) context.Context { return ctx }

// parse reads the arguments as Karpenter's operator will later, but returns an error where that panics.
func parse(args []string, ours *flags) (*options.Options, error) {
	core := &options.Options{}
	fs := &options.FlagSet{FlagSet: flag.NewFlagSet("sawmill-shim", flag.ContinueOnError)}
	core.AddFlags(fs)
	ours.AddFlags(fs)
	if err := core.Parse(fs, args...); err != nil {
		return nil, err
	}
	return core, ours.Parse(fs)
}
