package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BackdateNode changes when a Node was created, which spares a test the wait for it to age.
// No request to the API server can do that, so it writes to etcd.
func (c *Cluster) BackdateNode(ctx context.Context, name string, created time.Time) error {
	for {
		var node corev1.Node
		if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		revision := node.ResourceVersion
		node.APIVersion, node.Kind, node.ResourceVersion, node.CreationTimestamp = "v1", "Node", "", metav1.NewTime(created)
		// The API server reads JSON as well as its own encoding.
		value, err := json.Marshal(&node)
		if err != nil {
			return err
		}
		if stored, err := c.storeIfUnchanged(ctx, []byte("/registry/minions/"+name), value, revision); stored || err != nil {
			return err
		}
	}
}

// storeIfUnchanged makes one transaction through etcd's JSON gateway.
func (c *Cluster) storeIfUnchanged(ctx context.Context, key, value []byte, revision string) (stored bool, err error) {
	type fields = map[string]any
	body, err := json.Marshal(fields{
		"compare": []fields{{"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision}},
		"success": []fields{{"request_put": fields{"key": key, "value": value}}},
	})
	if err != nil {
		return false, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.etcdURL+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, fmt.Errorf("etcd answers %s", response.Status)
	}
	var answer struct{ Succeeded bool }
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Succeeded, err
}
