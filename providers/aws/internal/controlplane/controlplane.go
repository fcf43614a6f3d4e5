// Package controlplane works out what a node must know to join its cluster.
package controlplane

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// How long EKS's answer lasts, in refresh intervals.
const (
	// freshIntervals is for a version, which an upgrade changes, and for a cluster that may have been made anew unnoticed.
	freshIntervals = 5
	// fixedIntervals is for the endpoint and the service CIDR, which a cluster keeps for as long as its CA.
	fixedIntervals = 60
)

// incarnation is the digest of a cluster's CA, which tells it from an earlier one of its name.
type incarnation [sha256.Size]byte

var majorMinor = regexp.MustCompile(`^v?(\d{1,3}\.\d{1,3})(\D|$)`)

// Facts are those of one cluster. The server's config outranks the cluster's word, which outranks EKS.
type Facts struct {
	client     *eks.Client
	refresh    time.Duration
	configured nodeclass.Cluster
	described  *cache.Cache[incarnation, nodeclass.Cluster]
}

// New takes what the config says, of which only the name is needed. It calls no cloud.
func New(client *eks.Client, caching cache.Config, configured nodeclass.Cluster) *Facts {
	return &Facts{
		client: client, refresh: caching.Refresh, configured: configured,
		described: cache.New[incarnation, nodeclass.Cluster](caching.Lasting(), "an EKS cluster"),
	}
}

// For returns the facts that a class needs, and asks EKS only if one is missing.
// With an error it still returns those that are known.
func (f *Facts) For(ctx context.Context, mode cache.Mode, class *nodeclass.Class, info providers.ClusterInfo) (nodeclass.Cluster, error) {
	told := nodeclass.Cluster{CABundle: info.CABundle, Version: info.KubernetesVersion, DNSIP: info.DNSIP}
	known := merge(f.configured, told)
	if known.Version != "" {
		parts := majorMinor.FindStringSubmatch(known.Version)
		if parts == nil {
			return nodeclass.Cluster{}, providers.FieldErrorf(providers.InvalidRequest, "clusterInfo.kubernetesVersion",
				"%.32q is not a Kubernetes version; write it like 1.34", known.Version)
		}
		known.Version = parts[1]
	}
	var only incarnation
	if known.Version != "" && info.CABundle != "" {
		only = sha256.Sum256([]byte(info.CABundle))
	}
	return f.complete(ctx, mode, only, known, func(cluster nodeclass.Cluster) []string {
		var missing []string
		note := func(fact, value string, needed bool) {
			if needed && value == "" {
				missing = append(missing, fact)
			}
		}
		note("endpoint", cluster.Endpoint, true)
		note("CA bundle", cluster.CABundle, true)
		note("Kubernetes version", cluster.Version, class.Alias.Family != "")
		note(serviceCIDR, cluster.ServiceCIDR, class.Family == nodeclass.AL2023)
		return missing
	})
}

const serviceCIDR = "service CIDR"

// ServiceCIDR returns the range of the cluster's Service addresses.
func (f *Facts) ServiceCIDR(ctx context.Context) (string, error) {
	known, err := f.complete(ctx, cache.Quick, incarnation{}, f.configured, func(cluster nodeclass.Cluster) []string {
		if cluster.ServiceCIDR == "" {
			return []string{serviceCIDR}
		}
		return nil
	})
	return known.ServiceCIDR, err
}

// complete takes an incarnation only if no fact that can change within one is missing.
func (f *Facts) complete(
	ctx context.Context, mode cache.Mode, only incarnation, known nodeclass.Cluster, missingFrom func(nodeclass.Cluster) []string,
) (nodeclass.Cluster, error) {
	if len(missingFrom(known)) == 0 {
		return known, nil
	}
	described, err := f.described.Get(ctx, only, cache.Lookup[nodeclass.Cluster]{
		Mode: mode,
		Load: func(ctx context.Context) (cache.Answer[nodeclass.Cluster], error) {
			answer, err := f.describe(ctx)
			if only != (incarnation{}) && answer.Value.Endpoint != "" {
				answer.Fresh = fixedIntervals * f.refresh
			}
			return answer, err
		},
		Judge: func(described nodeclass.Cluster) cache.Found {
			if len(missingFrom(merge(known, described))) > 0 {
				return cache.Nothing
			}
			return cache.Everything
		},
	})
	known = merge(known, described)
	missing := strings.Join(missingFrom(known), ", ")
	switch {
	case err != nil:
		return known, fmt.Errorf("asking EKS for the cluster's %s, which the server's config could give instead: %w", missing, err)
	case missing == "":
		return known, nil
	}
	reason := "ClusterResolutionFailed"
	if missing == serviceCIDR {
		reason = "ClusterCIDRResolutionFailed"
	}
	return known, readiness.NotReady(reason, "",
		"EKS gives no %s for a cluster named %q in %s; correct the cluster's name in the server's config, or state what is missing there",
		missing, known.Name, f.client.Options().Region)
}

func merge(first, second nodeclass.Cluster) nodeclass.Cluster {
	merged := nodeclass.Cluster{
		Name:        first.Name,
		Endpoint:    cmp.Or(first.Endpoint, second.Endpoint),
		CABundle:    cmp.Or(first.CABundle, second.CABundle),
		Version:     cmp.Or(first.Version, second.Version),
		ServiceCIDR: cmp.Or(first.ServiceCIDR, second.ServiceCIDR),
		DNSIP:       cmp.Or(first.DNSIP, second.DNSIP).Unmap().WithZone(""),
	}
	if services, err := netip.ParsePrefix(merged.ServiceCIDR); err == nil && !merged.DNSIP.IsValid() {
		merged.IPv6 = services.Addr().Is6()
	} else {
		merged.IPv6 = merged.DNSIP.Is6()
	}
	return merged
}

// describe gives no facts for a cluster that EKS does not have.
func (f *Facts) describe(ctx context.Context) (cache.Answer[nodeclass.Cluster], error) {
	var none cache.Answer[nodeclass.Cluster]
	answer, err := f.client.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &f.configured.Name})
	if awsapi.Code(err) == "ResourceNotFoundException" {
		return none, nil
	}
	if err != nil || answer.Cluster == nil {
		return none, err
	}
	cluster := answer.Cluster
	bundle, err := base64.StdEncoding.DecodeString(aws.ToString(cmp.Or(cluster.CertificateAuthority, &types.Certificate{}).Data))
	if err != nil {
		return none, providers.Errorf(providers.CloudUnavailable, "reading the CA that EKS gave: %w", err)
	}
	network := cmp.Or(cluster.KubernetesNetworkConfig, &types.KubernetesNetworkConfigResponse{})
	return cache.Answer[nodeclass.Cluster]{Fresh: freshIntervals * f.refresh, Value: nodeclass.Cluster{
		Endpoint: aws.ToString(cluster.Endpoint), CABundle: string(bundle), Version: aws.ToString(cluster.Version),
		ServiceCIDR: cmp.Or(aws.ToString(network.ServiceIpv4Cidr), aws.ToString(network.ServiceIpv6Cidr)),
	}}, nil
}
