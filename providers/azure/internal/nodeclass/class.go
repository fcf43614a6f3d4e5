package nodeclass

import (
	"math"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/providers/azure/internal/keys"
)

// Class is an AKSNodeClass whose spec is valid. It is shared, so nothing in it may be changed.
type Class struct {
	Name string
	UID  string
	// Spec has its defaults filled in, except for MaxPods and VNetSubnetID, which depend on the
	// cluster. Kubelet stays nil if it is unset, and else has its defaults too.
	Spec Spec
}

// FIPS reports whether nodes boot a FIPS image.
func (c *Class) FIPS() bool { return c.Spec.FIPSMode == "FIPS" }

// TrustedLaunch reports whether nodes use trusted launch.
func (c *Class) TrustedLaunch() bool { return c.Spec.Security.TrustedLaunch != TrustedLaunch{} }

// EncryptionAtHost reports whether nodes use encryption at host.
func (c *Class) EncryptionAtHost() bool {
	return c.Spec.Security.EncryptionAtHost != nil && *c.Spec.Security.EncryptionAtHost
}

// InstallsGPUDriver reports whether nodes with GPUs get a driver.
func (c *Class) InstallsGPUDriver() bool { return c.Spec.GPU.Mode != "None" }

// OSSKU is the value of keys.LabelOSSKU.
func (c *Class) OSSKU() string {
	if c.Spec.ImageFamily == FamilyAzureLinux {
		return keys.OSSKUAzureLinux
	}
	return keys.OSSKUUbuntu
}

// AsQuantity respells a size of a spec. The CRD's pattern has K for the decimal kilo, which no quantity does.
func AsQuantity(size string) string {
	if digits, kilo := strings.CutSuffix(size, "K"); kilo {
		return digits + "k"
	}
	return size
}

// Mebibytes converts a size of a valid spec, such as containerLogMaxSize, rounding up. It is 0 for an unset one.
func Mebibytes(size string) int32 {
	quantity, err := resource.ParseQuantity(AsQuantity(size))
	if err != nil {
		return 0
	}
	return int32(min(math.Ceil(quantity.AsApproximateFloat64()/(1<<20)), math.MaxInt32))
}

// Seconds converts a duration of a valid spec, such as cacheDuration.
func Seconds(duration string) int32 {
	parsed, _ := time.ParseDuration(duration) // Parse has checked it.
	return int32(parsed / time.Second)
}
