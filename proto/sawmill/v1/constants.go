package sawmillv1

// ErrorDomain is the domain of the google.rpc.ErrorInfo that errors carry.
const ErrorDomain = "sawmill.dev"

// ErrorFieldKey is the ErrorInfo metadata key that names the request field at fault.
const ErrorFieldKey = "field"

// The metadata keys of INSUFFICIENT_CAPACITY, and of the InstanceEvent of a launch that failed so.
const (
	// ErrorShortageKey is ShortageOfCapacity or ShortageOfQuota.
	ErrorShortageKey = "shortage"
	// ErrorInstanceTypesKey and ErrorZonesKey list what was tried: at most 20 names, joined by commas.
	ErrorInstanceTypesKey = "instanceTypes"
	ErrorZonesKey         = "zones"
)

// The values of ErrorShortageKey.
const (
	ShortageOfCapacity = "capacity"
	ShortageOfQuota    = "quota"
)

// AwaitingLabelsAnnotation marks a claim whose node must wait for labels from UpdateInstance.
const AwaitingLabelsAnnotation = "sawmill.dev/awaiting-labels"

// MaxConfigMapBytes is the most that a ConfigMap message may encode to.
const MaxConfigMapBytes = 64 << 10
