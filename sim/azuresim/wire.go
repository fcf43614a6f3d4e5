package azuresim

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	kubejson "sigs.k8s.io/json"
)

const (
	subscriptionPath = "/subscriptions/" + SubscriptionID

	vmType      = "Microsoft.Compute/virtualMachines"
	diskType    = "Microsoft.Compute/disks"
	nicType     = "Microsoft.Network/networkInterfaces"
	vnetType    = "Microsoft.Network/virtualNetworks"
	lbType      = "Microsoft.Network/loadBalancers"
	nsgType     = "Microsoft.Network/networkSecurityGroups"
	routesType  = "Microsoft.Network/routeTables"
	clusterType = "Microsoft.ContainerService/managedClusters"
)

// object is a JSON document. Resources keep the one that made them, to echo fields that the simulator does not read.
type object = map[string]any

// child returns the object at a path, which it makes if need be.
func child(o object, steps ...string) object {
	for _, step := range steps {
		next, found := o[step].(object)
		if !found {
			next = object{}
			o[step] = next
		}
		o = next
	}
	return o
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // The simulator's documents hold only JSON's types.
	return encoded
}

// decode reads a request's body both as its type and as a document.
func decode[T any](body []byte) (spec T, doc object, err error) {
	if err := cmp.Or(kubejson.UnmarshalCaseSensitivePreserveInts(body, &spec), json.Unmarshal(body, &doc)); err != nil || doc == nil {
		return spec, nil, badRequest("InvalidRequestContent", "The request content is not a valid JSON object: %v", err)
	}
	return spec, doc, nil
}

type reference struct {
	ID string `json:"id"`
}

// table holds resources by ID, which ignores case.
type table[T any] map[string]T

func (t table[T]) get(id string) T       { return t[strings.ToLower(id)] }
func (t table[T]) put(id string, item T) { t[strings.ToLower(id)] = item }
func (t table[T]) remove(id string)      { delete(t, strings.ToLower(id)) }

// in lists a collection's direct members by ID. A blank collection lists all.
func (t table[T]) in(collection string) []T {
	var items []T
	for _, id := range slices.Sorted(maps.Keys(t)) {
		if collection == "" || strings.EqualFold(path.Dir(id), collection) {
			items = append(items, t[id])
		}
	}
	return items
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func resourceID(group, kind, name string) string {
	return subscriptionPath + "/resourceGroups/" + group + "/providers/" + kind + "/" + name
}

func groupOf(id string) string { return strings.Split(id, "/")[4] }

// recased changes the case of an ID's resource group, as Azure's answers do.
func recased(id string, change func(string) string) string {
	parts := strings.Split(id, "/")
	parts[4] = change(parts[4])
	return strings.Join(parts, "/")
}

func (c *Cloud) checkLocation(location string) error {
	switch {
	case location == "":
		return badRequest("LocationRequired", "The location property is required for this definition.")
	case !strings.EqualFold(location, c.Region()):
		return badRequest("LocationNotAvailableForResourceType", "The location '%s' is not simulated; only '%s' is.", location, c.Region())
	}
	return nil
}
