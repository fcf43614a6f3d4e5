package clouds

import (
	"encoding/json"
	"maps"
	"net/http"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/internal/control"
)

// routes serves AWS, the two views that cover both clouds, and Azure's capacity.
func (c *Clouds) routes() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var view any
		switch r.Method + " " + r.URL.Path {
		case "GET /sim/calls":
			calls := c.AWS.Calls()
			maps.Copy(calls, c.Azure.Calls())
			view = calls
		case "GET /sim/instances":
			view = appendAll(appendAll([]any{}, c.AWS.Instances()), c.Azure.Instances())
		case "POST /sim/azure/capacity":
			control.Capacity(func(pool control.Pool, remaining int) error {
				return c.Azure.SetCapacity(azuresim.Pool{Size: pool.InstanceType, Zone: pool.Zone, CapacityType: pool.CapacityType}, remaining)
			})(w, r)
			return
		default:
			c.AWS.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(view) // It fails only if the caller has gone.
	})
}

func appendAll[T any](mixed []any, items []T) []any {
	for _, item := range items {
		mixed = append(mixed, item)
	}
	return mixed
}
