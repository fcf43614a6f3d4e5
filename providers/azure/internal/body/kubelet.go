package body

import (
	"fmt"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/registration"
)

const (
	// localDNSAddress is where a node's DNS cache listens for pods.
	localDNSAddress    = "169.254.10.11"
	defaultQuotaPeriod = "100ms"
	cipherSuites       = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305," +
		"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"
)

// kubeletFlags returns all of a VM's kubelet settings, since the image has none of its own. The node
// joins them with spaces and splits them again, so no value may hold a space or a quote.
func (l Launch) kubeletFlags() (flags, error) {
	taints, err := l.kubeletTaints()
	if err != nil {
		return nil, err
	}
	f := imageFlags()
	f["--register-with-taints"] = strings.Join(taints, ",")
	f["--max-pods"] = strconv.Itoa(int(l.Class.MaxPods))
	f["--cluster-dns"] = l.Class.Cluster.DNSIP.String()
	if l.Class.LocalDNS {
		f["--cluster-dns"] = localDNSAddress
	}
	f.reserve(l.Shape.Overhead)
	if spec := l.Class.Spec.Kubelet; spec != nil {
		f.apply(spec)
	}
	return f, nil
}

type flags map[string]string

// imageFlags fit a kubelet to the files of an AKS image, and close it to strangers.
func imageFlags() flags {
	return flags{ //nolint:gosec // These are paths and switches, not credentials.
		"--anonymous-auth":                    "false",
		"--authentication-token-webhook":      "true",
		"--authorization-mode":                "Webhook",
		"--client-ca-file":                    "/etc/kubernetes/certs/ca.crt",
		"--cloud-provider":                    "external",
		"--cluster-domain":                    "cluster.local",
		"--event-qps":                         "0",
		"--image-credential-provider-bin-dir": "/var/lib/kubelet/credential-provider",
		"--image-credential-provider-config":  "/var/lib/kubelet/credential-provider-config.yaml",
		"--kubeconfig":                        "/var/lib/kubelet/kubeconfig",
		"--pod-manifest-path":                 "/etc/kubernetes/manifests",
		"--protect-kernel-defaults":           "true",
		"--read-only-port":                    "0",
		"--resolv-conf":                       "/run/systemd/resolve/resolv.conf",
		"--rotate-certificates":               "true",
		"--tls-cert-file":                     "/etc/kubernetes/certs/kubeletserver.crt",
		"--tls-cipher-suites":                 cipherSuites,
		"--tls-private-key-file":              "/etc/kubernetes/certs/kubeletserver.key",
	}
}

// reserve makes the node's allocatable resources those that Karpenter planned with.
func (f flags) reserve(overhead providers.Overhead) {
	for name, resources := range map[string]providers.Resources{"--kube-reserved": overhead.KubeReserved, "--system-reserved": overhead.SystemReserved} {
		amounts := make(map[string]string, len(resources))
		for resource, amount := range resources {
			amounts[resource] = amount.String()
		}
		setFlag(f, name, unlessZero(registration.JoinPairs(amounts, "=")))
	}
	thresholds := map[string]string{"nodefs.inodesFree": "5%"}
	for resource, signal := range map[string]string{"memory": "memory.available", "ephemeral-storage": "nodefs.available"} {
		if amount := overhead.EvictionThreshold[resource]; !amount.IsZero() {
			thresholds[signal] = amount.String()
		}
	}
	f["--eviction-hard"] = registration.JoinPairs(thresholds, "<")
}

func (f flags) apply(spec *nodeclass.Kubelet) {
	if spec.CPUCFSQuotaPeriod != defaultQuotaPeriod {
		f["--cpu-cfs-quota-period"] = spec.CPUCFSQuotaPeriod
		f["--feature-gates"] = "CustomCPUCFSQuotaPeriod=true"
	}
	setFlag(f, "--cpu-manager-policy", unlessZero(spec.CPUManagerPolicy))
	setFlag(f, "--cpu-cfs-quota", spec.CPUCFSQuota)
	setFlag(f, "--image-gc-high-threshold", spec.ImageGCHighThresholdPercent)
	setFlag(f, "--image-gc-low-threshold", spec.ImageGCLowThresholdPercent)
	setFlag(f, "--topology-manager-policy", unlessZero(spec.TopologyManagerPolicy))
	setFlag(f, "--allowed-unsafe-sysctls", unlessZero(strings.Join(spec.AllowedUnsafeSysctls, ",")))
	setFlag(f, "--container-log-max-files", unlessZero(spec.ContainerLogMaxFiles))
	setFlag(f, "--pod-max-pids", spec.PodPidsLimit)
	setFlag(f, "--fail-swap-on", spec.FailSwapOn)
	setFlag(f, "--container-log-max-size", unlessZero(nodeclass.AsQuantity(spec.ContainerLogMaxSize)))
}

func setFlag[T string | bool | int32 | int64](f flags, name string, value *T) {
	if value != nil {
		f[name] = fmt.Sprint(*value)
	}
}
