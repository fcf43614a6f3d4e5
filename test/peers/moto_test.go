//go:build peers

package peers

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const (
	motoRegion = "us-west-2"
	motoCIDR   = "172.20.0.0/16"
)

// motoWorld is a Sawmill server whose account is in moto.
type motoWorld struct {
	*client.Client
	ec2     *ec2.Client
	imageID string

	dir    string
	server *process.Process
}

func startMotoWorld(t *testing.T) *motoWorld {
	t.Helper()
	dir, motoPort := t.TempDir(), stacktest.ReservePort(t)
	endpoint := "http://" + motoPort.Addr
	stacktest.StartDaemon(t, process.AnswersOK(http.DefaultClient, endpoint+"/moto-api/"), process.Config{
		Path: findMoto(t), Args: []string{"--host", "127.0.0.1", "--port", strconv.Itoa(motoPort.Number)}, LogFile: filepath.Join(dir, "moto.log"),
	})
	sdk := aws.Config{Region: motoRegion, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("moto", "moto", "")}
	w := &motoWorld{ec2: ec2.NewFromConfig(sdk), dir: dir}
	w.seed(t, sdk)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "prices.yaml"), []byte("onDemand: {m5.large: 0.096}\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sawmill.yaml"), fmt.Appendf(nil, readFile(t, "testdata/moto.yaml"), endpoint), 0o600))
	return w
}

// newServer replaces the server with one that knows only what moto tells it.
func (w *motoWorld) newServer(t *testing.T) {
	t.Helper()
	if w.server != nil {
		w.server.Kill()
	}
	address := stacktest.ReservePort(t).Addr
	w.server = stacktest.StartDaemon(t, process.Listening(address), process.Config{
		Path: stacktest.Path(t, programs.Server), LogFile: filepath.Join(w.dir, "sawmill.log"),
		Args: []string{"serve", "--config", filepath.Join(w.dir, "sawmill.yaml"), "--listen", address},
	})
	connection, err := client.Dial(client.Config{Address: address, Cluster: clusterName})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, connection.Close()) })
	w.Client = connection
}

// findMoto looks in MOTO_SERVER and then on the PATH. Failing that, it installs moto in the user's cache folder.
func findMoto(t *testing.T) string {
	t.Helper()
	if named := os.Getenv("MOTO_SERVER"); named != "" {
		path, err := exec.LookPath(named)
		require.NoError(t, err, "MOTO_SERVER must name moto_server")
		return path
	}
	if path, err := exec.LookPath("moto_server"); err == nil {
		return path
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	// Python's scripts hold their absolute path, so the folder cannot be filled elsewhere and moved.
	prefix := filepath.Join(cache, "sawmill", runtime.GOOS+"-"+runtime.GOARCH, "moto")
	installed := filepath.Join(prefix, "installed")
	if _, err := os.Stat(installed); err != nil {
		fmt.Fprintf(os.Stderr, "Installing moto from conda-forge in %s\n", prefix)
		require.NoError(t, os.RemoveAll(prefix))
		output, err := exec.CommandContext(t.Context(), "micromamba", "create", "--yes", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "moto=5.1.22", "flask", "flask-cors").CombinedOutput()
		require.NoError(t, err, "install micromamba, or put moto_server on the PATH or in MOTO_SERVER\n%s", output)
		require.NoError(t, os.WriteFile(installed, nil, 0o600))
	}
	return filepath.Join(prefix, "bin", "moto_server")
}

// seed makes, through the API, what an EKS cluster's account holds.
func (w *motoWorld) seed(t *testing.T, sdk aws.Config) {
	t.Helper()
	ctx := t.Context()
	vpc, err := w.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	require.NoError(t, err)
	var subnets []string
	for i, zone := range []string{"a", "b"} {
		subnet, err := w.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: vpc.Vpc.VpcId, AvailabilityZone: new(motoRegion + zone), CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i)),
		})
		require.NoError(t, err)
		subnets = append(subnets, *subnet.Subnet.SubnetId)
	}
	group, err := w.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc.Vpc.VpcId, GroupName: new("nodes"), Description: new("nodes")})
	require.NoError(t, err)
	_, err = w.ec2.CreateTags(ctx, &ec2.CreateTagsInput{
		Resources: append([]string{*group.GroupId}, subnets...), Tags: []ec2types.Tag{{Key: new(awssim.DiscoveryTag), Value: new(clusterName)}},
	})
	require.NoError(t, err)

	images, err := w.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{Filters: []ec2types.Filter{
		{Name: new("name"), Values: []string{"al2023-ami-*"}}, {Name: new("architecture"), Values: []string{"x86_64"}},
	}})
	require.NoError(t, err)
	require.NotEmpty(t, images.Images)
	w.imageID = *images.Images[0].ImageId
	_, err = ssm.NewFromConfig(sdk).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/images/node"), Value: &w.imageID, Type: "String"})
	require.NoError(t, err)

	role, err := iam.NewFromConfig(sdk).CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("node"), AssumeRolePolicyDocument: new("{}")})
	require.NoError(t, err)
	_, err = eks.NewFromConfig(sdk).CreateCluster(ctx, &eks.CreateClusterInput{
		Name: new(clusterName), RoleArn: role.Role.Arn, Version: new("1.34"), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: subnets},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: new(motoCIDR)},
	})
	require.NoError(t, err)
}
