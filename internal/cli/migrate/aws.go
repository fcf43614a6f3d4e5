package migrate

import (
	"cmp"
	"regexp"

	"sawmill.dev/sawmill/providers/aws/classcheck"
)

const queueVariable = "INTERRUPTION_QUEUE"

var roleARN = regexp.MustCompile(`^arn:[-a-z]+:iam::([0-9]{12}):`)

func awsCloud() *cloud {
	return &cloud{name: "aws", kind: classcheck.Kind(), release: "1.15", hashVersion: "v6", checkClass: classcheck.Check, rules: awsRules, propose: proposeAWS}
}

func awsRules(controller) rules {
	const noDevices = "Sawmill's instance types carry no DRA devices"
	known := rules{
		"CLUSTER_ENDPOINT":  toCluster("clusterEndpoint", asText),
		"CLUSTER_CA_BUNDLE": toCluster("clusterCABundle", asText),
		"RESERVED_ENIS":     toCluster("reservedENIs", asInt),
		"DISABLE_DRY_RUN":   toCluster("disableDryRun", asBool),
		queueVariable:       toAccount("interruptionQueue", nil).noting("the server needs a queue of its own"),
		"ISOLATED_VPC":      toAccount("isolatedVPC", nil).manually("if the server too runs without the Pricing API and IAM, set it, with priceFile"),
		"EKS_CONTROL_PLANE": notNeeded("the server asks EKS for what it is not told"),

		"ENABLE_ZONAL_SHIFT":                notSupported("Sawmill does not follow zonal shifts"),
		"AWS_FEATURE_GATES":                 notSupported("its gates cannot be read, and Sawmill has only RebootForRepair"),
		"AWS_FEATURE_GATES.RebootForRepair": toCluster("rebootForRepair", asBool),
		"AWS_FEATURE_GATES.NodeClassCEL":    notSupported("Sawmill refuses CEL in a NodeClass"),
		"AWS_FEATURE_GATES.DRANVIDIAGPU":    notSupported(noDevices),
		"AWS_FEATURE_GATES.DRAEFA":          notSupported(noDevices),

		"AWS_ENDPOINT_URL": toAccount("endpoint", nil).hidden().manually("set it if the server reaches AWS there too"),
	}
	// AWS_REGION sorts after the other, and so outranks it, as in the SDK.
	known.addAll(toAccount("region", asText), "AWS_DEFAULT_REGION", "AWS_REGION")
	known.addAll(notNeeded("the account's refreshInterval serves all its clusters"),
		"AMI_REFRESH_INTERVAL", "SUBNET_REFRESH_INTERVAL", "SECURITY_GROUP_REFRESH_INTERVAL")
	known.addAll(notNeeded(ownIdentity).hidden(),
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_STS_REGIONAL_ENDPOINTS", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")
	return known
}

func proposeAWS(c *check, p *proposal) error {
	p.put(accountPart, guess("region", c.regionOfNodes(), "xx-unknown-1", "no setting or node gives the region"))
	var role, account string
	if c.Upstream != nil {
		role = cmp.Or(c.Upstream.CloudIdentity, c.controller.value("AWS_ROLE_ARN"))
	}
	if match := roleARN.FindStringSubmatch(role); match != nil {
		account = match[1]
	}
	id := guess("accountID", account, "000000000000", "upstream names no role, so the account is not known")
	id.notOnTrial = account == ""
	p.put(accountPart, id)
	if c.hasQueue() {
		p.put(accountPart, entry{
			key: "interruptionQueue", value: "sawmill", notOnTrial: true,
			check: "the queue of Sawmill's CloudFormation stack. Never upstream's: each reader deletes the other's messages",
		})
	}
	return proposeAWSRights(c, p)
}

func (c *check) hasQueue() bool {
	return c.controller.value(queueVariable) != "" || c.controller.variables[queueVariable].keptIn != ""
}
