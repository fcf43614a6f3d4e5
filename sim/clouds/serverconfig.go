package clouds

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.yaml.in/yaml/v3"

	"sawmill.dev/sawmill/sim/awssim"
)

// The server's waits, cut from minutes to what the simulators need.
const (
	ConsistencyWindow = 3 * time.Second
	OrphanGracePeriod = 5 * time.Second
)

const configHeader = "# Written by sawmill-sim. The credentials open only the simulator, whose prices are synthetic.\n"

// ServerConfig is a config file for "sawmill serve".
type ServerConfig struct {
	Accounts []AccountConfig `yaml:"accounts"`
	Clusters []ClusterConfig `yaml:"clusters"`
	More     Settings        `yaml:",inline"`
}

// Settings holds further keys of a mapping in the config, for tests that need them.
type Settings map[string]any

// AccountConfig is one entry of accounts.
type AccountConfig struct {
	Name  string      `yaml:"name"`
	AWS   AWSConfig   `yaml:"aws,omitempty"`
	Azure AzureConfig `yaml:"azure,omitempty"`
}

// AWSConfig says how to reach a simulated AWS account.
type AWSConfig struct {
	Region      string `yaml:"region"`
	AccountID   string `yaml:"accountID"`
	Endpoint    string `yaml:"endpoint"`
	Credentials struct {
		AccessKeyID     string `yaml:"accessKeyID"`
		SecretAccessKey string `yaml:"secretAccessKey"`
	} `yaml:"credentials"`
	ConsistencyWindow time.Duration `yaml:"consistencyWindow"`
	More              Settings      `yaml:",inline"`
}

// ClusterConfig is one entry of clusters.
type ClusterConfig struct {
	Name              string             `yaml:"name"`
	Account           string             `yaml:"account"`
	OrphanGracePeriod time.Duration      `yaml:"orphanGracePeriod"`
	AWS               Settings           `yaml:"aws,omitempty"`
	Azure             AzureClusterConfig `yaml:"azure,omitempty"`
	More              Settings           `yaml:",inline"`
}

// AWSAccount is the entry for a simulated account that is served at url.
func AWSAccount(cloud *awssim.Cloud, url string) AccountConfig {
	account := AccountConfig{Name: "simulated", AWS: AWSConfig{
		Region: cloud.Region(), AccountID: cloud.AccountID(), Endpoint: url, ConsistencyWindow: ConsistencyWindow,
	}}
	account.AWS.Credentials.AccessKeyID, account.AWS.Credentials.SecretAccessKey = awssim.AccessKeyID, awssim.SecretAccessKey
	return account
}

// ServerConfig returns a config with the AWS account and its clusters. AddAzure adds the rest.
func (c *Clouds) ServerConfig() ServerConfig {
	account := AWSAccount(c.AWS, c.URL)
	config := ServerConfig{Accounts: []AccountConfig{account}}
	for _, name := range Clusters() {
		// Upstream's example of custom images selects these two, which are tagged for no cluster.
		allowed := Settings{"allow": Settings{"images": []string{"ami-123", "ami-456"}}}
		config.Clusters = append(config.Clusters, ClusterConfig{Name: name, Account: account.Name, OrphanGracePeriod: OrphanGracePeriod, AWS: allowed})
	}
	return config
}

// Write makes the file appear whole, so that a script can wait for it. Only its owner can read it.
// It replaces an empty file or an earlier simulator's, and no other.
func (c ServerConfig) Write(path string) error {
	text := bytes.NewBufferString(configHeader)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(c), encoder.Close(), checkReplaceable(path))
	if err == nil {
		err = writeAtomically(path, text.Bytes())
	}
	if err != nil {
		return fmt.Errorf("writing the server's config to %s: %w", path, err)
	}
	return nil
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file; name a file")
	}
	old, err := os.ReadFile(path)
	if len(old) > 0 && !bytes.Contains(old, []byte(awssim.AccessKeyID)) {
		return errors.New("the file exists and is not a simulator's config; remove it, or name another")
	}
	return err
}

func writeAtomically(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".sawmill-sim-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
