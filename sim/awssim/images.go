package awssim

import (
	"fmt"
	"time"

	"sawmill.dev/sawmill/sim/awssim/internal/amis"
	"sawmill.dev/sawmill/sim/awssim/internal/ec2"
	"sawmill.dev/sawmill/sim/machine"
)

// AmazonAccountID owns the public images. An image with this owner answers to "amazon".
const AmazonAccountID = ec2.AmazonAccountID

// AddImage makes or replaces an AMI and returns its ID.
func (c *Cloud) AddImage(image Image) string { return c.ec2.AddImage(image) }

// DeprecateImage sets the time at which an AMI is deprecated.
func (c *Cloud) DeprecateImage(id string, at time.Time) error { return c.ec2.DeprecateImage(id, at) }

// PublishRelease makes a version such as v20270101 the recommended one of a family, for every
// variant and Kubernetes version. Older versions stay at their pinned parameters.
func (c *Cloud) PublishRelease(family machine.OS, version string) {
	c.publish(family, version, time.Now())
}

// PutParameter stores an SSM parameter.
func (c *Cloud) PutParameter(name, value string) { c.ssm.Put(name, value) }

// SetParameterTags replaces the tags of an SSM parameter.
func (c *Cloud) SetParameterTags(name string, tags map[string]string) { c.ssm.SetTags(name, tags) }

// Parameter returns the value of an SSM parameter, or "" if there is none.
func (c *Cloud) Parameter(name string) string {
	value, _ := c.ssm.Get(name)
	return value
}

func (c *Cloud) publish(family machine.OS, version string, at time.Time) {
	for _, image := range amis.Images(family, version) {
		id := c.AddImage(Image{ID: image.ID(), Name: image.Name, OS: family, Architecture: image.Architecture, OwnerID: AmazonAccountID, Created: at})
		for _, name := range image.Parameters {
			c.PutParameter(name, id)
		}
	}
}

func (c *Cloud) addPublicImages() error {
	for _, release := range amis.History() {
		at, err := time.Parse(time.DateOnly, release.Date)
		if err != nil {
			return fmt.Errorf("dating release %s: %w", release.Version, err)
		}
		c.publish(release.OS, release.Version, at)
	}
	// The Karpenter project's example of custom images selects these two.
	c.AddImage(Image{ID: "ami-123", Name: "custom-al2-x86_64", OS: machine.AL2, Architecture: "x86_64"})
	c.AddImage(Image{ID: "ami-456", Name: "custom-al2-arm64", OS: machine.AL2, Architecture: "arm64"})
	return nil
}
