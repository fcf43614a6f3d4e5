package aws

import (
	"context"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"

	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/catalog"
	"sawmill.dev/sawmill/providers/internal/budget"
	"sawmill.dev/sawmill/providers/internal/configcheck"
	"sawmill.dev/sawmill/providers/internal/prices"
)

var (
	regionPattern    = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-[0-9]+$`)
	accountIDPattern = regexp.MustCompile(`^[0-9]{12}$`)
	queuePattern     = regexp.MustCompile(`^([A-Za-z0-9_-]{1,80}|https?://\S+)$`)
)

// accountSettings is an account's `aws` block.
type accountSettings struct {
	Region            string             `yaml:"region"`
	AccountID         string             `yaml:"accountID"`
	Endpoint          string             `yaml:"endpoint"`
	Profile           string             `yaml:"profile"`
	Credentials       *staticCredentials `yaml:"credentials"`
	AssumeRole        *assumedRole       `yaml:"assumeRole"`
	InterruptionQueue string             `yaml:"interruptionQueue"`
	PriceFile         string             `yaml:"priceFile"`
	IsolatedVPC       bool               `yaml:"isolatedVPC"`
	ConsistencyWindow time.Duration      `yaml:"consistencyWindow"`
	RefreshInterval   time.Duration      `yaml:"refreshInterval"`
	LaunchTemplateTTL time.Duration      `yaml:"launchTemplateTTL"`
	SpotPriceInterval time.Duration      `yaml:"spotPriceInterval"`
	APIBudget         budget.Settings    `yaml:"apiBudget"`

	prices *prices.File
}

type staticCredentials struct {
	AccessKeyID     yamlfile.Secret `yaml:"accessKeyID"`
	SecretAccessKey yamlfile.Secret `yaml:"secretAccessKey"`
	SessionToken    yamlfile.Secret `yaml:"sessionToken"`
}

func readAccountSettings(source providers.Settings) (accountSettings, error) {
	s := accountSettings{
		ConsistencyWindow: time.Minute, RefreshInterval: time.Minute, LaunchTemplateTTL: 10 * time.Minute, SpotPriceInterval: catalog.DefaultSpotInterval,
	}
	check := configcheck.Decode(source, &s)
	check.That(s.Region != "", "region", "the account has no region; write one such as us-west-2")
	check.That(s.Region == "" || regionPattern.MatchString(s.Region), "region", "%q is no AWS region; write one such as us-west-2", s.Region)
	check.That(s.AccountID == "" || accountIDPattern.MatchString(s.AccountID), "accountID", "%q is no account ID; write its 12 digits", s.AccountID)
	check.That(s.Endpoint == "" || configcheck.IsURL(s.Endpoint, "http", "https"), "endpoint", "write a URL with no user name, such as https://aws.example.com")
	check.That(s.InterruptionQueue == "" || queuePattern.MatchString(s.InterruptionQueue), "interruptionQueue",
		"%q is no SQS queue; write its name or URL", s.InterruptionQueue)
	if keys := s.Credentials; keys != nil {
		check.That(keys.AccessKeyID != "" && keys.SecretAccessKey != "", "credentials", "set both accessKeyID and secretAccessKey")
		check.That(s.Profile == "", "profile", "set either credentials or profile, not both")
	}
	s.AssumeRole.check(check, s.AccountID)
	// The upper bound keeps a launch that waits for the window within Karpenter's launch timeout.
	check.Between("consistencyWindow", s.ConsistencyWindow, 100*time.Millisecond, 3*time.Minute)
	check.Between("refreshInterval", s.RefreshInterval, 100*time.Millisecond, 10*time.Minute)
	check.Between("launchTemplateTTL", s.LaunchTemplateTTL, time.Second, 24*time.Hour)
	check.Between("spotPriceInterval", s.SpotPriceInterval, time.Second, 12*time.Hour)
	check.That(!s.IsolatedVPC || s.PriceFile != "", "isolatedVPC", "without the Pricing API no instance type has a price; set priceFile too")
	s.APIBudget.Check(check, awsapi.Buckets)
	s.prices = check.PriceFile("priceFile", s.PriceFile)
	return s, check.Err()
}

// accountKey is equal for settings that plainly lead to one account and region.
type accountKey struct {
	region, endpoint, accountID, profile string
	accessKeyID                          yamlfile.Secret
}

func (s accountSettings) key() accountKey {
	if s.AssumeRole != nil {
		// The role itself is left out: two in one AWS account would compete for its rate limits and machines.
		return accountKey{region: s.Region, endpoint: s.Endpoint, accountID: s.AssumeRole.accountID}
	}
	key := accountKey{region: s.Region, endpoint: s.Endpoint, accountID: s.AccountID}
	if s.AccountID == "" {
		key.profile = s.Profile
		if s.Credentials != nil {
			key.accessKeyID = s.Credentials.AccessKeyID
		}
	}
	return key
}

// sdkConfig reads local files and the environment only. Credentials are fetched at the first call.
func (s accountSettings) sdkConfig() (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region),
		// The mode "auto" would ask the instance metadata service.
		config.WithDefaultsMode(aws.DefaultsModeStandard),
		config.WithSharedConfigProfile(s.Profile),
		// Its own logger writes plain text among the JSON lines. A failure that matters comes back as an error.
		config.WithLogger(logging.Nop{}),
	}
	if s.Endpoint != "" {
		options = append(options, config.WithBaseEndpoint(s.Endpoint))
	}
	if keys := s.Credentials; keys != nil {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(
			keys.AccessKeyID.Reveal(), keys.SecretAccessKey.Reveal(), keys.SessionToken.Reveal())))
	}
	return config.LoadDefaultConfig(context.Background(), options...)
}
