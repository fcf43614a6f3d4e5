package rights

import (
	"context"
	"fmt"
	"strings"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/classspec"
)

// freshIntervals is how many refresh intervals the tags of a permitted resource are believed.
const freshIntervals = 5

// subject is a resource as a spec names it.
type subject struct {
	kind Kind
	name string
}

// CheckRole takes a role's name without its path. A spec's path proves nothing, since IAM goes by the name.
func (r *Rights) CheckRole(ctx context.Context, mode cache.Mode, field, name string) error {
	if name == keys.GuideRolePrefix+r.config.Cluster {
		return nil
	}
	return r.check(ctx, mode, field, subject{Roles, name})
}

// CheckProfile judges a profile that was made for one of the cluster's classes by its role, which may
// have been withdrawn since. The tags of such a profile were a class's to choose, so they allow nothing.
func (r *Rights) CheckProfile(ctx context.Context, mode cache.Mode, field, name string) error {
	wanted := subject{InstanceProfiles, name}
	if name == keys.GuideProfilePrefix+r.config.Cluster || r.Permits(InstanceProfiles, nil, name) {
		return nil
	}
	found, err := r.describe(ctx, mode, wanted)
	if err != nil {
		return err
	}
	if _, madeForClass := found.tags[keys.TagNodeClass]; !madeForClass {
		return r.verdict(field, wanted, found)
	}
	if _, own := found.tags[keys.TagClusterOwnedPrefix+r.config.Cluster]; own && found.role != "" {
		return r.CheckRole(ctx, mode, field, found.role)
	}
	return r.verdict(field, wanted, description{})
}

// CheckParameter takes an SSM parameter's name or ARN, with or without a version or label.
func (r *Rights) CheckParameter(ctx context.Context, mode cache.Mode, field, name string) error {
	const arnParts = 6
	parts := strings.Split(name, ":")
	switch {
	case strings.HasPrefix(name, "/aws/service/"):
		return nil
	case parts[0] != "arn" || len(parts) < arnParts:
		return r.check(ctx, mode, field, subject{SSMParameters, parts[0]})
	case parts[4] == "" && strings.HasPrefix(parts[5], "parameter/aws/service/"):
		return nil
	}
	// SSM gives tags by name only, and the name in another account's ARN may also be one of this account's.
	arn := strings.Join(parts[:arnParts], ":")
	if r.Permits(SSMParameters, nil, arn) {
		return nil
	}
	return r.refuse(SSMParameters, field, Literal(arn), "a parameter's tags cannot be read by its ARN; write its name")
}

// CheckDisks checks the snapshots and keys of a spec's block device mappings.
func (r *Rights) CheckDisks(ctx context.Context, mode cache.Mode, disks []nodeclass.BlockDeviceMapping) error {
	for i, disk := range disks {
		field := classspec.Item("spec.blockDeviceMappings", i) + ".ebs."
		if id := disk.EBS.SnapshotID; id != "" {
			if err := r.check(ctx, mode, field+"snapshotID", subject{Snapshots, id}); err != nil {
				return err
			}
		}
		if key := disk.EBS.KMSKeyID; key != "" && key != keys.DefaultKMSKey {
			if err := r.check(ctx, mode, field+"kmsKeyID", subject{KMSKeys, key}); err != nil {
				return err
			}
		}
	}
	return nil
}

// check asks the cloud only about what the config does not allow by name.
func (r *Rights) check(ctx context.Context, mode cache.Mode, field string, wanted subject) error {
	if r.Permits(wanted.kind, nil, wanted.name) {
		return nil
	}
	found, err := r.describe(ctx, mode, wanted)
	if err != nil {
		return err
	}
	return r.verdict(field, wanted, found)
}

// verdict refuses a resource that does not exist in the same words as another cluster's.
func (r *Rights) verdict(field string, wanted subject, found description) error {
	if r.Permits(wanted.kind, found.tags, found.names...) {
		return nil
	}
	what := fmt.Sprintf("%s %q", traitsOf[wanted.kind].noun, classspec.Clip(wanted.name))
	cause := fmt.Sprintf("the %s does not exist or is not the cluster's to use; correct it, tag it %s", what, r.sharingTag())
	if found.hidden {
		cause = fmt.Sprintf("the server cannot read whether the %s is tagged for the cluster; let it call %s", what, readers[wanted.kind].actions)
	}
	return r.refuse(wanted.kind, field, Literal(wanted.name), cause)
}

func (r *Rights) describe(ctx context.Context, mode cache.Mode, wanted subject) (description, error) {
	if r.config.NoIAM && wanted.kind.inIAM() {
		return description{hidden: true}, nil
	}
	reader := readers[wanted.kind]
	found, err := r.described.Get(ctx, wanted, cache.Lookup[description]{
		Mode: mode,
		Load: func(ctx context.Context) (cache.Answer[description], error) {
			found, err := reader.read(ctx, r.config.Clients, wanted.name)
			switch {
			case awsapi.IsDenied(err):
				return cache.Answer[description]{Value: description{hidden: true}}, nil
			case isAbsent(err):
				return cache.Answer[description]{}, nil
			}
			return cache.Answer[description]{Value: found, Fresh: freshIntervals * r.config.Cache.Refresh}, err
		},
		Judge: func(found description) cache.Found {
			if r.Permits(wanted.kind, found.tags, found.names...) {
				return cache.Everything
			}
			return cache.Nothing
		},
	})
	if err != nil {
		return description{}, fmt.Errorf("reading the tags of the %s %q: %w", traitsOf[wanted.kind].noun, classspec.Clip(wanted.name), err)
	}
	return found, nil
}
