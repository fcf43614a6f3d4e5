package programs

import (
	"context"
	"path/filepath"
)

// UpstreamModule is the folder of the go.mod that pins the upstream AWS provider.
const UpstreamModule = "test/peers/upstream"

// Upstream is the controller of aws/karpenter-provider-aws, unmodified.
var Upstream = &Program{
	file: "upstream-karpenter", module: UpstreamModule, goPackage: "github.com/aws/karpenter-provider-aws/cmd/controller", unshipped: true,
}

// UpstreamCRD returns the path of that controller's EC2NodeClass CRD.
func UpstreamCRD(ctx context.Context) (string, error) {
	dir, err := ModuleDir(ctx, UpstreamModule, "github.com/aws/karpenter-provider-aws")
	return filepath.Join(dir, "pkg", "apis", "crds", "karpenter.k8s.aws_ec2nodeclasses.yaml"), err
}

// CoreModule is the folder of the go.mod that pins what Karpenter core's suites need.
const CoreModule = "test/peers/core"

// CoreSuite is the test program of one of the folders in sigs.k8s.io/karpenter/test/suites, unmodified.
func CoreSuite(name string) *Program {
	// Two specs start a manager, which would serve its metrics on port 8080 of every interface.
	const noMetrics = "-ldflags=-w -X sigs.k8s.io/controller-runtime/pkg/metrics/server.DefaultBindAddress=0"
	return &Program{
		file: "karpenter-" + name, module: CoreModule, goPackage: "sigs.k8s.io/karpenter/test/suites/" + name,
		command: []string{"test", "-c", "-vet=off", noMetrics}, unshipped: true,
	}
}
