package programs

// UpstreamModule is the folder of the go.mod that pins the upstream AWS provider.
const UpstreamModule = "test/peers/upstream"

// Upstream is the controller of aws/karpenter-provider-aws, unmodified.
var Upstream = &Program{
	file: "upstream-karpenter", module: UpstreamModule, goPackage: "github.com/aws/karpenter-provider-aws/cmd/controller", unshipped: true,
}
