package machine

import (
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/providers"
)

const (
	// VMPrefix begins the name of every VM, interface and OS disk.
	VMPrefix = "aks-"

	maxVMName      = 64
	maxMachineName = 34
	hashLength     = 6
	// hashValues is 36 to the power of hashLength.
	hashValues = 2176782336
)

var (
	claimName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	// A pool's name has no dash, so the VM of a Machine names its pool and its Machine unambiguously.
	machineVMName = regexp.MustCompile(`^aks-([a-z][a-z0-9]*)-(.+)-[a-z0-9]+-vm$`)
)

// Name addresses a machine in its cluster: a plain VM, or an AKS Machine in its pool. It is in lower case.
type Name struct {
	// Pool is empty for a plain VM.
	Pool     string
	Resource string
}

// IsVM reports whether the name is a plain VM's, which its interface and OS disk share.
func (n Name) IsVM() bool { return n.Pool == "" }

func (n Name) String() string { return strings.TrimPrefix(n.Pool+"/"+n.Resource, "/") }

func parseName(text string) Name {
	if pool, resource, ok := strings.Cut(text, "/"); ok {
		return Name{Pool: pool, Resource: resource}
	}
	return Name{Resource: text}
}

// NameFor returns the name of a claim's machine: a Machine in the pool, or a VM if pool is empty.
func NameFor(claim, pool string) (Name, error) {
	if !claimName.MatchString(claim) {
		return Name{}, providers.FieldErrorf(providers.InvalidRequest, "nodeClaim.name",
			"%q cannot name a machine in Azure; write lower-case letters and digits, with dashes or dots between them", claim)
	}
	if pool == "" {
		return Name{Resource: VMPrefix + shorten(claim, maxVMName-len(VMPrefix))}, nil
	}
	// A NodePool's name may have dots, and a Machine's may not.
	return Name{Pool: pool, Resource: shorten(strings.ReplaceAll(claim, ".", "-"), maxMachineName)}, nil
}

// shorten keeps a name's last part, and replaces what does not fit before it with a hash. For a
// Machine the result must be the upstream provider's.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	end := strings.LastIndex(name, "-")
	if len(name)-end+hashLength > limit {
		end = len(name)
	}
	kept := limit - hashLength - (len(name) - end)
	sum := fnv.New64()
	_, _ = sum.Write([]byte(name[kept:end]))
	// The added digit keeps the leading zeros.
	return name[:kept] + strconv.FormatUint(hashValues+sum.Sum64()%hashValues, 36)[1:] + name[end:]
}

// machineOf returns the Machine that a VM belongs to, going by its name alone.
func machineOf(vm string) (Name, bool) {
	parts := machineVMName.FindStringSubmatch(vm)
	if parts == nil {
		return Name{}, false
	}
	return Name{Pool: parts[1], Resource: parts[2]}, true
}

// holdersOf returns the names under which a VM may be recorded: its own, and that of its Machine.
func holdersOf(vm string) []Name {
	holders := []Name{{Resource: vm}}
	if name, ok := machineOf(vm); ok {
		holders = append(holders, name)
	}
	return holders
}
