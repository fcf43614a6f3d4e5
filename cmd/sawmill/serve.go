package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/buildmetric"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/tracing"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
	"sawmill.dev/sawmill/providers/azure"
	"sawmill.dev/sawmill/server"
)

type serveOptions struct {
	config          string
	listen          string
	metricsListen   string
	dashboardListen string
	pprofListen     string
	logLevel        string
	auditLog        string
	shutdownTimeout time.Duration
	replicas        replicaOptions
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Serve the gRPC API for the clusters in a config file",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; put --config before the config file", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(options.check(), options.replicas.check(command.Flags())); err != nil {
				return err
			}
			return options.serve(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.config, "config", "", "the YAML `file` of accounts and clusters, reloaded when it changes (required)")
	flags.StringVar(&options.listen, "listen", "127.0.0.1:7443", "the `address` of the gRPC API; loopback unless the config sets up security")
	flags.StringVar(&options.metricsListen, "metrics-listen", "", "the `address` of /metrics, /readyz and /livez; HTTPS beyond loopback (default off)")
	flags.StringVar(&options.dashboardListen, "dashboard-listen", "", "the `address` of the read-only dashboard, with the API's TLS and identities (default off)")
	flags.StringVar(&options.pprofListen, "pprof-listen", "", "the loopback `address` of /debug/pprof/ (default off)")
	flags.StringVar(&options.logLevel, "log-level", "info", "the least `level` logged: debug, info, warn or error")
	flags.StringVar(&options.auditLog, "audit-log", "", "the `file` that a line is added to for each change to a cloud (default standard output)")
	flags.DurationVar(&options.shutdownTimeout, "shutdown-timeout", server.DefaultShutdownTimeout, "how long a shutdown waits for open launches and calls")
	options.replicas.addFlags(flags)
	return command
}

func (o serveOptions) check() error {
	var faults []error
	if o.config == "" {
		faults = append(faults, errors.New("--config is missing; give the file that lists the accounts and clusters"))
	}
	if _, known := logLevels[o.logLevel]; !known {
		faults = append(faults, fmt.Errorf("--log-level: there is no level %q; %s",
			o.logLevel, suggest.Fix(o.logLevel, slices.Collect(maps.Keys(logLevels)))))
	}
	if o.shutdownTimeout <= 0 {
		faults = append(faults, fmt.Errorf("--shutdown-timeout: %s is not positive; give a duration such as 25s", o.shutdownTimeout))
	}
	return errors.Join(faults...)
}

// newClouds takes nil for no metrics.
func newClouds(metrics prometheus.Registerer) []providers.Cloud {
	return []providers.Cloud{aws.NewCloud(aws.CloudConfig{Metrics: metrics}), azure.NewCloud(azure.CloudConfig{Metrics: metrics})}
}

func (o serveOptions) serve(ctx context.Context, stdout, stderr io.Writer) error {
	// Until this, a SIGHUP would end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	// A reader of the audit log that goes away must not end it either.
	signal.Ignore(syscall.SIGPIPE)
	logger := newLogger(logLevels[o.logLevel], stderr)
	audit := &auditLog{path: o.auditLog, out: stdout}
	if err := audit.reopen(); err != nil {
		return fmt.Errorf("--audit-log: %w", err)
	}
	replicas, err := o.replicas.connect(logger)
	if err != nil {
		return err
	}
	traces, stopTraces, err := tracing.Start(ctx, "sawmill", logger)
	if err != nil {
		return err
	}
	defer stopTraces()
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(buildmetric.New(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	sawmill, err := server.New(server.Config{
		File: o.config, Clouds: newClouds(metrics), Replicas: replicas,
		Logger: logger, Audit: newAuditLogger(audit, logger), Metrics: metrics, Traces: traces, ShutdownTimeout: o.shutdownTimeout,
	})
	if err != nil {
		return err
	}
	listener, err := sawmill.Listen(ctx, o.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	if o.metricsListen != "" {
		listener, routes, err := sawmill.ListenMonitor(ctx, o.metricsListen, metrics)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		defer serveHTTP("metrics", listener, routes, logger).Close()
	}
	if o.dashboardListen != "" {
		listener, routes, err := sawmill.ListenDashboard(ctx, o.dashboardListen)
		if err != nil {
			return fmt.Errorf("--dashboard-listen: %w", err)
		}
		defer serveHTTP("dashboard", listener, routes, logger).Close()
	}
	if o.pprofListen != "" {
		listener, err := server.Listen(ctx, o.pprofListen)
		if err != nil {
			return fmt.Errorf("--pprof-listen: %w", err)
		}
		defer serveHTTP("profiles", listener, profiles(), logger).Close()
	}
	go func() {
		for range hangups {
			if err := audit.reopen(); err != nil {
				logger.Error("cannot reopen the audit log, so the old file stays in use", zap.Error(err))
			}
			sawmill.Reload()
		}
	}()
	return sawmill.Serve(ctx, listener)
}
