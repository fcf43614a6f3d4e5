package migrate

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterNameVariable = "CLUSTER_NAME"

// reference is how Kubernetes lets a variable or an argument use another variable.
var reference = regexp.MustCompile(`\$\$|\$\([-.\w]+\)`)

// variable is the value of a setting, or else where it is kept.
type variable struct{ value, keptIn string }

// variables is a container's settings, by the name of the environment variable. Each feature gate is one.
type variables map[string]variable

func (v variables) value(name string) string { return strings.TrimSpace(v[name].value) }

func (v variables) isOn(name string) bool {
	on, _ := strconv.ParseBool(v.value(name))
	return on
}

// readVariables gives flags precedence over env, and that over envFrom. It reads no Secret.
func (c *check) readVariables(ctx context.Context, namespace string, container corev1.Container) variables {
	found := variables{}
	for _, source := range container.EnvFrom {
		const fix = "compare its keys with the settings in docs/migration.md, and add those that it has to the files"
		if ref := source.SecretRef; ref != nil {
			c.addf(Warning, upstreamSubject, fix, "it takes variables from the Secret %s, which is not read", ref.Name)
		}
		if ref := source.ConfigMapRef; ref != nil {
			data, err := c.configMap(ctx, namespace, ref.Name, ref.Optional)
			if err != nil {
				c.addf(Unchecked, upstreamSubject, "run the check with the right to read it", "it takes variables from the ConfigMap %s: %v", ref.Name, err)
			}
			for key, value := range data {
				found[source.Prefix+key] = variable{value: value}
			}
		}
	}
	for _, entry := range container.Env {
		if entry.ValueFrom == nil {
			found[entry.Name] = found.expand(entry.Value)
		} else if referred, set := c.referred(ctx, namespace, entry.ValueFrom); set {
			found[entry.Name] = referred
		}
	}
	words := slices.Concat(container.Command, container.Args)
	if slices.Contains(words, "-c") {
		c.addf(Unchecked, upstreamSubject, "give its settings as env or args", "a shell starts it, so its flags cannot be read")
	} else {
		found.addFlags(words)
	}
	found.splitGates("FEATURE_GATES")
	found.splitGates("AWS_FEATURE_GATES")
	return found
}

func (c *check) configMap(ctx context.Context, namespace, name string, optional *bool) (map[string]string, error) {
	var found corev1.ConfigMap
	err := c.kube.Get(ctx, kubeclient.ObjectKey{Namespace: namespace, Name: name}, &found)
	if apierrors.IsNotFound(err) && optional != nil && *optional {
		return nil, nil
	}
	return found.Data, err
}

func (c *check) referred(ctx context.Context, namespace string, from *corev1.EnvVarSource) (_ variable, set bool) {
	switch {
	case from.SecretKeyRef != nil:
		return variable{keptIn: "the Secret " + from.SecretKeyRef.Name}, true
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		data, err := c.configMap(ctx, namespace, ref.Name, ref.Optional)
		if err != nil {
			return variable{keptIn: "the ConfigMap " + ref.Name}, true
		}
		value, set := data[ref.Key]
		return variable{value: value}, set
	case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
		return variable{value: namespace}, true
	default:
		return variable{keptIn: "the pod"}, true
	}
}

// expand replaces $(NAME) as a kubelet does.
func (v variables) expand(text string) variable {
	var keptIn string
	value := reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		referred, known := v[match[2:len(match)-1]]
		if !known {
			return match
		}
		if referred.keptIn != "" {
			keptIn = referred.keptIn
		}
		return referred.value
	})
	if keptIn != "" {
		return variable{keptIn: keptIn}
	}
	return variable{value: value}
}

// addFlags files each flag under its variable. Upstream takes no other arguments, so a word after a flag is its value.
func (v variables) addFlags(words []string) {
	environment := maps.Clone(v)
	for i := 0; i < len(words); i++ {
		flag, value, hasValue := strings.Cut(words[i], "=")
		if !flagName.MatchString(flag) {
			continue
		}
		if !hasValue {
			if value = "true"; i+1 < len(words) && !flagName.MatchString(strings.Split(words[i+1], "=")[0]) {
				i++
				value = words[i]
			}
		}
		name := strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(flag, "-"), "-", "_"))
		if name == "NODE_RESOURCE_GROUP" {
			name = nodeGroupVariable
		}
		v[name] = environment.expand(value)
	}
}

var flagName = regexp.MustCompile(`^--?[a-z][-a-z0-9]*$`)

func (v variables) splitGates(name string) {
	gates, set := v[name]
	if !set || gates.keptIn != "" {
		return
	}
	delete(v, name)
	for gate, value := range splitPairs(gates.value) {
		v[name+"."+gate] = variable{value: value}
	}
}

// splitPairs reads "a=1, b=2".
func splitPairs(text string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, _ := strings.Cut(pair, "="); strings.TrimSpace(key) != "" {
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}
