package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/version"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// The results of a check. It is ok only on evidence.
const (
	checkOK      = "ok"
	checkFailed  = "failed"
	checkUnknown = "unchecked"
)

// handshakeFault matches the errors of a connection that was made, and then not secured.
var handshakeFault = regexp.MustCompile(`handshake|x509:|tls:|server preface`)

// finding is one line of doctor's.
type finding struct {
	Check  string `json:"check"`
	Result string `json:"result"`
	// Optional means that a failure matters only to those who use what Purpose names.
	Optional bool   `json:"optional"`
	Purpose  string `json:"purpose,omitempty"`
	Detail   string `json:"detail"`
}

// doctor is one run of the checks.
type doctor struct {
	server   *client.Client
	findings []finding
	// provider is nil if the server cannot be used, and endpoint is empty if it does not tell.
	provider *sawmillv1.ProviderInfo
	endpoint string
}

func newDoctor(o *options) *cobra.Command {
	var kube kubeOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the connection, identity, CRDs and cloud permissions, and launch nothing",
		Long: "Check all that a cluster needs. Each check is ok, failed with its fix, or unchecked with the cause.\n" +
			"The exit status is 1 if a check failed that is not optional, 2 if the command line is wrong, and else 0.",
		Example: "  sawmillctl --cluster blue doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reader, unusable := o.readCluster(&kube)
			// Having no kubeconfig leaves its checks out, but one that was asked for must work.
			if unusable != nil && kube != (kubeOptions{}) {
				return unusable
			}
			return o.withServer(cmd.Context(), func(ctx context.Context, server *client.Client) error {
				d := &doctor{server: server}
				var permissions []finding
				if d.checkServer(ctx, o.server) {
					d.checkOwnerAndShim(ctx)
					permissions = d.permissions(ctx)
				} else {
					d.skip("the server cannot be used", "account owner", "shim", "cloud permissions")
				}
				// A server that hangs must not take the cluster's time.
				ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
				defer cancel()
				if unusable == nil {
					d.checkKubernetes(ctx, reader)
				} else {
					d.skip(unusable.Error(), "Kubernetes")
					d.skip("there is no kubeconfig", "same cluster", "CRDs")
				}
				return drawFindings(o.screen(cmd), append(d.findings, permissions...))
			})
		},
	}
	kube.addFlags(cmd.Flags())
	return cmd
}

func (d *doctor) addf(check, result, format string, args ...any) {
	d.findings = append(d.findings, finding{Check: check, Result: result, Detail: fmt.Sprintf(format, args...)})
}

func (d *doctor) skip(why string, checks ...string) {
	for _, check := range checks {
		d.addf(check, checkUnknown, "%s", why)
	}
}

// checkServer reports whether further calls are worth making.
func (d *doctor) checkServer(ctx context.Context, address string) bool {
	var reached peer.Peer
	caller, err := d.server.Diagnostics().GetCaller(ctx, &sawmillv1.GetCallerRequest{Cluster: d.server.Cluster()}, grpc.Peer(&reached))
	switch {
	case reached.Addr == nil && err != nil && handshakeFault.MatchString(err.Error()):
		d.addf("connection", checkOK, "%s accepts connections", address)
		d.addf("TLS", checkFailed, "%v", err)
		d.skip("there is no connection", "identity")
		return false
	case reached.Addr == nil && err != nil:
		d.addf("connection", checkFailed, "%v; check --server, and that the server runs", err)
		d.skip("there is no connection", "TLS", "identity")
		return false
	}
	d.addf("connection", checkOK, "connected to %s", address)
	if secured, ok := reached.AuthInfo.(credentials.TLSInfo); ok && len(secured.State.PeerCertificates) > 0 {
		d.addf("TLS", checkOK, "%s, with a certificate that is valid until %s",
			tls.VersionName(secured.State.Version), secured.State.PeerCertificates[0].NotAfter.UTC().Format(time.RFC3339))
	} else {
		d.skip("the connection is plaintext, which a server allows on loopback only", "TLS")
	}
	switch {
	case client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_NO_OWNER:
		d.skip("only the account's owner answers", "identity")
		return true
	case client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_VERSION_SKEW:
		d.addf("version", checkFailed, "%v", err)
		return false
	case err != nil:
		d.addf("identity", checkFailed, "%v", err)
		return false
	case caller.GetMember() != "":
		d.addf("identity", checkOK, "%s:%s/%s", caller.GetRole(), caller.GetName(), caller.GetMember())
	default:
		d.addf("identity", checkOK, "%s:%s", caller.GetRole(), caller.GetName())
	}
	described, _ := d.server.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: d.server.Cluster()})
	d.provider = described.GetProvider()
	if release := described.GetServerVersion(); release != "" {
		d.addf("version", checkOK, "the server (%s) serves this sawmillctl (%s)", release, version.String())
	} else {
		d.skip("the server did not state its version", "version")
	}
	return true
}

func (d *doctor) checkOwnerAndShim(ctx context.Context) {
	const noOwner = "NO_OWNER"
	listed, err := d.server.Fleet().ListClusters(ctx, &sawmillv1.ListClustersRequest{Cluster: d.server.Cluster()})
	if err == nil && len(listed.GetClusters()) == 0 {
		err = fmt.Errorf("the server does not list %s", d.server.Cluster())
	}
	var summary *sawmillv1.ClusterSummary
	if err == nil {
		summary = listed.GetClusters()[0]
	}
	switch {
	case client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_NO_OWNER, summary.GetFault().GetReason() == noOwner:
		d.addf("account owner", checkFailed, "no replica serves the cluster's account; check the replicas' logs and their access to Leases")
		d.skip("only the account's owner knows", "shim")
		return
	case err != nil:
		d.skip(err.Error(), "account owner", "shim")
		return
	case summary.GetFault() != nil:
		d.addf("account owner", checkFailed, "the machines of the account %s cannot be listed: %s", summary.GetAccount(), summary.GetFault().GetMessage())
	case summary.GetOwner() == "":
		d.addf("account owner", checkOK, "this server serves the account %s", summary.GetAccount())
	default:
		d.addf("account owner", checkOK, "the replica %s serves the account %s", summary.GetOwner(), summary.GetAccount())
	}
	const fix = "see that the shim runs with this cluster's name, and read its log"
	switch report, age := summary.GetReport(), summary.GetReport().GetAge().AsDuration().Round(time.Second); {
	case report == nil:
		d.addf("shim", checkFailed, "it has not reported since this server started; %s", fix)
	case report.GetStale():
		d.addf("shim", checkFailed, "it last reported %s ago; %s", age, fix)
	default:
		d.addf("shim", checkOK, "it reported %s ago", age)
	}
}

func (d *doctor) permissions(ctx context.Context) []finding {
	checked, err := d.server.Diagnostics().CheckPermissions(ctx, &sawmillv1.CheckPermissionsRequest{Cluster: d.server.Cluster()})
	if client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_CLOUD_REFUSED {
		return []finding{{Check: "cloud permissions", Result: checkFailed, Detail: err.Error()}}
	} else if err != nil {
		return []finding{{Check: "cloud permissions", Result: checkUnknown, Detail: err.Error()}}
	}
	d.endpoint = checked.GetClusterEndpoint()
	var findings []finding
	for _, p := range checked.GetPermissions() {
		line := finding{Check: p.GetAction(), Result: checkUnknown, Optional: p.GetOptional(), Purpose: p.GetPurpose(), Detail: p.GetDetail()}
		if p.GetAllowed() {
			line.Result = checkOK
		} else if p.Allowed != nil {
			line.Result, line.Detail = checkFailed, line.Detail+" (the server is "+checked.GetPrincipal()+")"
		}
		findings = append(findings, line)
	}
	return findings
}
