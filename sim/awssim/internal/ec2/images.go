package ec2

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"sawmill.dev/sawmill/sim/awssim/internal/filter"
	"sawmill.dev/sawmill/sim/awssim/internal/wire"
	"sawmill.dev/sawmill/sim/machine"
)

// AmazonAccountID owns the public EKS images. Its images answer to the owner "amazon".
const AmazonAccountID = "602401143452"

// Image describes an AMI to add.
type Image struct {
	// ID and Name are made up if blank.
	ID, Name string
	// OS decides how machines read their user data. It is AL2023 if blank.
	OS machine.OS
	// Architecture is x86_64 (if blank) or arm64.
	Architecture string
	// OwnerID is this account if blank.
	OwnerID string
	// Public is always so for Amazon's images. Another account's image that is not is shared with this one.
	Public bool
	// State is "available" if blank.
	State string
	// Created is now if zero. Deprecated is never if zero.
	Created, Deprecated time.Time
	Tags                map[string]string
}

// AddImage makes or replaces an image and returns its ID.
func (s *Service) AddImage(image Image) string {
	s.lock()
	defer s.unlock()
	image.ID = cmp.Or(image.ID, s.newID("ami"))
	image.Name, image.OS = cmp.Or(image.Name, "image-"+image.ID), cmp.Or(image.OS, machine.AL2023)
	image.Architecture, image.OwnerID = cmp.Or(image.Architecture, "x86_64"), cmp.Or(image.OwnerID, s.config.AccountID)
	image.State, image.Created, image.Tags = cmp.Or(image.State, stateAvailable), cmp.Or(image.Created, s.now), merged(image.Tags)
	image.Public = image.Public || image.OwnerID == AmazonAccountID
	s.images[image.ID] = &image
	return image.ID
}

// DeprecateImage sets the time at which an image is deprecated.
func (s *Service) DeprecateImage(id string, at time.Time) error {
	s.lock()
	defer s.unlock()
	image, err := imageKind.find(s.images, id)
	if err == nil {
		image.Deprecated = at
	}
	return err
}

func (i *Image) ownerAlias() string {
	if i.OwnerID == AmazonAccountID {
		return "amazon"
	}
	return ""
}

func (i *Image) platform() string {
	if i.OS == machine.Windows {
		return "windows"
	}
	return ""
}

var imageKind = kind[*Image]{
	noun: "image id", prefix: "ami-", notFound: "InvalidAMIID.NotFound", malformed: "InvalidAMIID.Malformed",
	minPage: 5, maxPage: math.MaxInt, pagesExcludeIDs: true,
	order: func(i *Image) string { return i.ID },
	Schema: filter.Schema[*Image]{
		Tags: func(i *Image) map[string]string { return i.Tags },
		Fields: map[string]func(*Image) string{
			"image-id":            func(i *Image) string { return i.ID },
			"name":                func(i *Image) string { return i.Name },
			"architecture":        func(i *Image) string { return i.Architecture },
			"state":               func(i *Image) string { return i.State },
			"owner-id":            func(i *Image) string { return i.OwnerID },
			"creation-date":       func(i *Image) string { return i.Created.UTC().Format(wire.TimeFormat) },
			"is-public":           func(i *Image) string { return strconv.FormatBool(i.Public) },
			"virtualization-type": func(*Image) string { return "hvm" },
			"owner-alias":         (*Image).ownerAlias,
			"platform":            (*Image).platform,
		},
	},
}

type imageView struct {
	ImageID, Name, Architecture, ImageState, ImageOwnerID, ImageOwnerAlias, Platform string
	ImageType, VirtualizationType, RootDeviceType, RootDeviceName                    string

	IsPublic, EnaSupport          bool
	CreationDate, DeprecationTime time.Time
	BlockDeviceMapping            []BlockDeviceMapping
	TagSet                        []Tag
}

type describeImagesInput struct {
	listInput
	IDs               []string `query:"ImageId"`
	Owners            []string `query:"Owner"`
	IncludeDeprecated bool
}

type describeImagesOutput struct {
	ImagesSet []imageView
	NextToken string
}

func (s *Service) describeImages(in describeImagesInput) (describeImagesOutput, error) {
	images, err := imageKind.pick(s.images, in.IDs, in.listInput)
	if err != nil {
		return describeImagesOutput{}, err
	}
	images = slices.DeleteFunc(images, func(i *Image) bool { return !s.imageListed(i, in) })
	page, next, err := imageKind.page(images, in.listInput)
	return describeImagesOutput{mapSlice(page, func(i *Image) imageView {
		disks := imageDisks(i)
		return imageView{
			ImageID: i.ID, Name: i.Name, Architecture: i.Architecture, ImageState: i.State, ImageOwnerID: i.OwnerID,
			ImageOwnerAlias: i.ownerAlias(), Platform: i.platform(), ImageType: "machine", VirtualizationType: "hvm",
			RootDeviceType: "ebs", RootDeviceName: disks[0].DeviceName, IsPublic: i.Public, EnaSupport: true,
			CreationDate: i.Created, DeprecationTime: i.Deprecated, BlockDeviceMapping: disks, TagSet: tagList(i.Tags),
		}
	}), next}, err
}

// imageListed hides a deprecated image unless the caller owns it, names it or asks for such images.
func (s *Service) imageListed(image *Image, in describeImagesInput) bool {
	own := image.OwnerID == s.config.AccountID
	deprecated := !image.Deprecated.IsZero() && !image.Deprecated.After(s.now)
	if deprecated && !own && !in.IncludeDeprecated && len(in.IDs) == 0 {
		return false
	}
	return allows(in.Owners, image.OwnerID) || allows(in.Owners, image.ownerAlias()) || own && allows(in.Owners, "self")
}
