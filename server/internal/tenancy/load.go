package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/limits"
	"sawmill.dev/sawmill/server/internal/replica"
)

const defaultOrphanGracePeriod = time.Minute

// validName keeps names fit for tags, labels and command lines. The API allows 100 characters.
var validName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$`)

type fileEntry struct {
	Accounts []yamlfile.Document `yaml:"accounts"`
	Clusters []yamlfile.Document `yaml:"clusters"`
	Security yamlfile.Document   `yaml:"security"`
}

type accountEntry struct {
	Name   string                       `yaml:"name"`
	Clouds map[string]yamlfile.Document `yaml:",inline"`
}

type clusterEntry struct {
	Name              string                       `yaml:"name"`
	Account           string                       `yaml:"account"`
	OrphanGracePeriod time.Duration                `yaml:"orphanGracePeriod"`
	Identity          yamlfile.Document            `yaml:"identity"`
	Limits            yamlfile.Document            `yaml:"limits"`
	Clouds            map[string]yamlfile.Document `yaml:",inline"`
}

// openedAccount is opened only to check its clusters. It lacks its cloud or its Account when its entry is wrong.
type openedAccount struct {
	providers.Account
	cloud string
	spec  *accountSpec
}

type loader struct {
	replicated bool
	folder     string
	clouds     map[string]providers.Cloud
	accounts   map[string]openedAccount
	// lines is where each account and cluster was first named.
	lines      map[kindAndName]int
	identities map[string]providers.Settings
	spec       spec
	faults     faults
}

type kindAndName struct{ kind, name string }

// CheckConfig is what a file is checked against.
type CheckConfig struct {
	File   string
	Clouds []providers.Cloud
	// Replicated also asks for what several replicas need.
	Replicated bool
}

// Check reports all faults of a config file at once. It calls no cloud.
func Check(config CheckConfig) error {
	text, err := yamlfile.ReadBytes(config.File)
	if err == nil {
		_, err = parse(config, text)
	}
	return err
}

// parse checks a config file's text, and reports all its faults at once. It calls no cloud and starts nothing.
func parse(config CheckConfig, text []byte) (*spec, error) {
	documents, err := yamlfile.Parse(config.File, text)
	if err != nil {
		return nil, err
	}
	const noClusters = `the config has no clusters; list one under "clusters", and its account under "accounts"`
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s:1: %s", config.File, noClusters)
	}
	l := loader{
		replicated: config.Replicated,
		folder:     filepath.Dir(config.File),
		clouds:     map[string]providers.Cloud{},
		accounts:   map[string]openedAccount{},
		identities: map[string]providers.Settings{},
		lines:      map[kindAndName]int{},
		spec:       spec{accounts: map[string]*accountSpec{}, clusters: map[string]*clusterSpec{}},
	}
	for _, cloud := range config.Clouds {
		l.clouds[cloud.Name()] = cloud
	}
	var clusters []yamlfile.Document
	var security yamlfile.Document
	for _, document := range documents {
		var entry fileEntry
		l.faults.add(document, document.Decode(&entry))
		for _, account := range entry.Accounts {
			l.openAccount(account)
		}
		clusters = append(clusters, entry.Clusters...)
		switch {
		case entry.Security.Line() == 0:
		case security.Line() != 0:
			l.faults.addf(entry.Security, "", "it is already set on line %d; keep one", security.Line())
		default:
			security = entry.Security
		}
	}
	for _, cluster := range clusters {
		l.addCluster(cluster)
	}
	if len(clusters) == 0 {
		l.faults.addf(documents[0], "", noClusters)
	}
	l.spec.policy, err = auth.ReadPolicy(l.settings(security), l.identities)
	if err == nil && l.replicated {
		err = l.spec.policy.CheckReplicas()
	}
	l.faults.add(cmp.Or(security, documents[0].At("security")), err)
	if err := l.faults.err(); err != nil {
		return nil, err
	}
	return &l.spec, nil
}

func (l *loader) openAccount(document yamlfile.Document) {
	var entry accountEntry
	l.faults.add(document, document.Decode(&entry))
	isNew := l.claimName(document, "account", entry.Name)
	var account openedAccount
	switch named := l.namedClouds(entry.Clouds, "name"); len(named) {
	case 0:
		l.faults.addf(document, "", "the account names no cloud; put its settings under one of these keys: %s", suggest.List(l.cloudNames()))
	case 1:
		account.cloud = named[0]
		section := entry.Clouds[account.cloud]
		account.spec = &accountSpec{name: entry.Name, cloud: l.clouds[account.cloud], settings: l.settings(section)}
		opened, err := account.spec.cloud.OpenAccount(providers.AccountConfig{
			Name: entry.Name, Settings: account.spec.settings, Logger: zap.NewNop(), Replicated: l.replicated,
		})
		l.faults.add(section, err)
		if err == nil && isNew {
			account.Account = opened
			l.listOnce(section, account)
		}
	default:
		l.faults.addf(document, "", "the account names several clouds (%s); give each an account of its own", suggest.List(named))
	}
	if isNew {
		l.accounts[entry.Name] = account
	}
}

func (l *loader) listOnce(section yamlfile.Document, account openedAccount) {
	account.spec.lease = replica.LeaseName(account.cloud, account.ID())
	if other, taken := l.spec.accounts[account.spec.lease]; taken {
		l.faults.addf(section, "region",
			"the account %q is the same account and region, so the two would compete for its rate limits and machines; list it once", other.name)
		return
	}
	l.spec.accounts[account.spec.lease] = account.spec
}

func (l *loader) addCluster(document yamlfile.Document) {
	entry := clusterEntry{OrphanGracePeriod: defaultOrphanGracePeriod}
	l.faults.add(document, document.Decode(&entry))
	isNew := l.claimName(document, "cluster", entry.Name)
	if entry.OrphanGracePeriod < 0 {
		l.faults.addf(document, "orphanGracePeriod", "%s is negative; write a duration such as 1m", entry.OrphanGracePeriod)
	}
	account := l.findAccount(document, entry.Account)
	for _, cloud := range l.namedClouds(entry.Clouds, "name", "account", "orphanGracePeriod", "identity", "limits") {
		if account.cloud != "" && cloud != account.cloud {
			l.faults.addf(document, cloud, "the account %q is on %s; use that key, or another account", entry.Account, account.cloud)
		}
	}
	l.identities[entry.Name] = l.settings(document.At("identity"))
	allowed, err := limits.Read(l.settings(document.At("limits")))
	l.faults.add(document.At("limits"), err)
	if !isNew || account.Account == nil {
		return
	}
	section := document.At(account.cloud)
	provider, err := account.AddCluster(entry.Name, l.settings(section))
	l.faults.add(section, err)
	var home providers.Home
	if housed, ok := provider.(providers.Housed); ok {
		home = housed.Home()
	}
	l.spec.clusters[entry.Name] = &clusterSpec{
		entry: document, home: home,
		name: entry.Name, account: account.spec, settings: l.settings(section), limits: allowed, orphanGracePeriod: entry.OrphanGracePeriod,
	}
}

func (l *loader) findAccount(cluster yamlfile.Document, name string) openedAccount {
	account, found := l.accounts[name]
	names := slices.Collect(maps.Keys(l.accounts))
	switch {
	case found:
	case len(names) == 0:
		l.faults.addf(cluster, "account", `the config has no account with a name; list one under "accounts", and name it here`)
	case name == "":
		l.faults.addf(cluster, "account", "the cluster names no account; use one of %s", suggest.List(names))
	default:
		l.faults.addf(cluster, "account", "there is no account %q; %s", name, suggest.Fix(name, names))
	}
	return account
}

// claimName reports whether an entry is the first to have its name.
func (l *loader) claimName(entry yamlfile.Document, kind, name string) bool {
	if name == "" {
		l.faults.addf(entry, "name", "the %s has no name; give it one", kind)
		return false
	}
	if line, taken := l.lines[kindAndName{kind, name}]; taken {
		l.faults.addf(entry, "name", "the %s %q is already defined on line %d; rename or remove one", kind, name, line)
		return false
	}
	if !validName.MatchString(name) {
		l.faults.addf(entry, "name", `%.120q is not a valid name; start with a letter or digit, and use up to 100 of those, "-", "_" and "."`, name)
	}
	l.lines[kindAndName{kind, name}] = entry.At("name").Line()
	return true
}

// namedClouds returns the keys of sections that are clouds. Any other is a fault.
func (l *loader) namedClouds(sections map[string]yamlfile.Document, otherKeys ...string) []string {
	var named []string
	for _, key := range slices.Sorted(maps.Keys(sections)) {
		if _, ok := l.clouds[key]; ok {
			named = append(named, key)
		} else {
			l.faults.addf(sections[key], "", "unknown key; %s", suggest.Fix(key, append(l.cloudNames(), otherKeys...)))
		}
	}
	return named
}

func (l *loader) cloudNames() []string { return slices.Collect(maps.Keys(l.clouds)) }

func (l *loader) settings(section yamlfile.Document) settings {
	return settings{Document: section, folder: l.folder}
}
