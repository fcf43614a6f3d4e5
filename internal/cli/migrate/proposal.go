package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The proposed files.
const (
	ServerValuesFile = "server-values.yaml"
	ShimValuesFile   = "shim-values.yaml"
	// TrialFile is a whole config, for a server on loopback.
	TrialFile = "sawmill.yaml"
)

const (
	// shimSubject is the shim's ServiceAccount, and serverName the server's Service, installed as the docs do it.
	shimSubject = "system:serviceaccount:sawmill-shim:sawmill-shim"
	serverName  = "sawmill.sawmill.svc"
	ownIdentity = "the server has a cloud identity of its own"
	rightsCheck = "what the NodeClasses select, which may be more than you want. Drop what is public, or the cluster's own by docs/isolation.md"
)

// publicIssuer matches the issuers of EKS and AKS, whose keys anyone can discover.
var publicIssuer = regexp.MustCompile(`^https://(oidc\.eks\.[-a-z0-9]+\.amazonaws\.com(\.cn)?|[a-z0-9]+\.oic\.[-a-z]+\.azure\.(com|us|cn))/`)

// part is a place in the proposed files.
type part int

const (
	// accountPart and clusterPart are the cloud's blocks in the server's config.
	accountPart part = iota + 1
	clusterPart
	identityPart
	// chartPart is the server chart's values beside config.
	chartPart
	shimPart
)

// proposal is the content of the files.
type proposal struct {
	parts   map[part][]entry
	shimEnv []corev1.EnvVar
}

func (p *proposal) put(where part, entries ...entry) {
	p.parts[where] = append(p.parts[where], entries...)
}

func (p *proposal) carry(r rule, variable string, value any) {
	if r.key != shimEnvironment {
		p.put(r.part, entry{key: r.key, value: value})
		return
	}
	p.shimEnv = append(p.shimEnv, corev1.EnvVar{Name: variable, Value: fmt.Sprint(value)})
	p.put(shimPart, entry{key: r.key, value: p.shimEnv})
}

func (c *check) propose(ctx context.Context) error {
	p := &proposal{parts: map[part][]entry{}}
	if err := c.cloud.propose(c, p); err != nil {
		return err
	}
	c.proposeIdentity(ctx, p)
	c.proposeShim(p)
	c.mapSettings(p)

	deployed, deployedErr := c.serverConfig(p, false)
	trial, trialErr := c.serverConfig(p, true)
	if err := errors.Join(deployedErr, trialErr); err != nil {
		return err
	}
	for _, file := range []struct {
		name, heading string
		entries       []entry
	}{
		{
			ServerValuesFile, "Add these to the values of the chart sawmill, which adds TLS to the config.\n" +
				"If the server has this account and region already, add only the cluster, and name that account in it.",
			append(under("config", deployed), p.parts[chartPart]...),
		},
		{ShimValuesFile, "The values of the chart sawmill-shim. Add the server's CA with --set-file sawmill.caBundle=ca.crt.", p.parts[shimPart]},
		{TrialFile, "A config for \"sawmill serve\" on your own machine, with your own cloud credentials, to check against.\n" +
			"It serves loopback only, so it has no identity for a shim, and it reads no interruption queue.", trial},
	} {
		rendered, err := fileOf(file.name, file.heading, file.entries)
		if err != nil {
			return fmt.Errorf("encoding %s: %w", file.name, err)
		}
		c.Files = append(c.Files, rendered)
	}
	return nil
}

func (c *check) serverConfig(p *proposal, trial bool) ([]entry, error) {
	block := func(where part, path string) []entry {
		return under(path, slices.DeleteFunc(slices.Clone(p.parts[where]), func(e entry) bool {
			return (trial && (e.notOnTrial || where == identityPart)) || (!trial && e.onlyOnTrial)
		}))
	}
	account := c.cloud.name
	accounts, accountsErr := listOf(append([]entry{{key: "name", value: account}}, block(accountPart, c.cloud.name)...)...)
	clusters, clustersErr := listOf(slices.Concat(
		[]entry{{key: "name", value: c.Cluster}, {key: "account", value: account}}, block(identityPart, "identity.token"), block(clusterPart, c.cloud.name))...)
	return []entry{{key: "accounts", value: accounts}, {key: "clusters", value: clusters}}, errors.Join(accountsErr, clustersErr)
}

// proposeIdentity has the server trust the tokens that the cluster gives the shim's ServiceAccount.
func (c *check) proposeIdentity(ctx context.Context, p *proposal) {
	const discovery, keysPath = "/.well-known/openid-configuration", "/openid/v1/jwks"
	var described struct {
		Issuer string `json:"issuer"`
	}
	if text, err := c.kube.Raw(ctx, discovery); err != nil || json.Unmarshal(text, &described) != nil {
		described.Issuer = ""
	}
	p.put(identityPart,
		guess("issuer", described.Issuer, "https://issuer.invalid", "\"kubectl get --raw "+discovery+"\" failed"),
		entry{key: "subject", value: shimSubject})
	if described.Issuer == "" || publicIssuer.MatchString(described.Issuer) {
		return
	}
	keys := entry{key: "keysFile", value: c.Cluster + "-keys.json", check: "renew this copy of the cluster's public keys when it rotates them"}
	if text, err := c.kube.Raw(ctx, keysPath); err == nil {
		p.put(chartPart, entry{key: "configFiles", value: map[string]string{c.Cluster + "-keys.json": string(text)}})
	} else {
		keys.check = "add what \"kubectl get --raw " + keysPath + "\" prints to configFiles, under this name"
	}
	p.put(identityPart, keys)
}

// proposeShim runs the shim where upstream runs.
func (c *check) proposeShim(p *proposal) {
	p.put(shimPart,
		entry{key: "image", value: map[string]string{"repository": "", "tag": ""}, check: "your image of the shim"},
		entry{key: "sawmill.server", value: serverName + ":7443", check: "the server's address, as this cluster reaches it"},
		entry{key: "sawmill.cluster", value: c.Cluster},
		entry{key: "sawmill.cloud", value: c.cloud.name},
		guess("leaderElectionNamespace", c.controller.namespace, "kube-system", "the namespace of upstream's Lease"),
	)
	if c.controller.usesNodeResolver() {
		p.put(shimPart,
			guess("sawmill.server", "", "sawmill.invalid:7443", "the node's resolver knows no Service, so give its IP or a load balancer's name"),
			entry{key: "sawmill.serverName", value: serverName})
	}
	pod, resources := c.controller.pod, c.controller.container.Resources
	carry := func(key string, value any, set bool) {
		if set {
			p.put(shimPart, entry{key: key, value: value})
		}
	}
	carry("controller.resources", resources, len(resources.Requests)+len(resources.Limits) > 0)
	carry("nodeSelector", pod.NodeSelector, len(pod.NodeSelector) > 0)
	carry("tolerations", pod.Tolerations, len(pod.Tolerations) > 0)
	carry("priorityClassName", pod.PriorityClassName, pod.PriorityClassName != "")
	carry("hostNetwork", true, pod.HostNetwork)
	carry("dnsPolicy", pod.DNSPolicy, pod.DNSPolicy != "" && pod.DNSPolicy != corev1.DNSClusterFirst)
	carry("dnsConfig", pod.DNSConfig, pod.DNSConfig != nil)
	// The rules about other pods select upstream's own, and the chart spreads the shim's.
	if pod.Affinity != nil {
		carry("affinity.nodeAffinity", pod.Affinity.NodeAffinity, pod.Affinity.NodeAffinity != nil)
	}
}

func (c *check) regionOfNodes() string {
	for _, id := range slices.Sorted(maps.Keys(c.nodes)) {
		if region := c.nodes[id].GetLabels()[corev1.LabelTopologyRegion]; region != "" {
			return region
		}
	}
	return ""
}
