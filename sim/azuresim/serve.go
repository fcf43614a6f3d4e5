package azuresim

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

const maxRequestBytes = 4 << 20

// request is an API call being served. Handlers hold the cloud's lock.
type request struct {
	Call
	origin string
	// vars holds the path's parts, by their names in the route.
	vars map[string]string
	// status and header are the answer's.
	status int
	header http.Header
}

// ServeHTTP answers Resource Manager, token and price requests. Links in its answers use HTTPS.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

func (c *Cloud) newMux() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", c.tenant.ServeDiscovery)
	mux.HandleFunc("POST /{tenant}/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		c.count("Token")
		c.tenant.ServeToken(w, r)
	})
	mux.HandleFunc("/", c.serveAPI)
	return mux
}

func (c *Cloud) serveAPI(w http.ResponseWriter, r *http.Request) {
	req := &request{
		Call:   Call{Phase: Before, Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header, Closed: c.closed},
		origin: "https://" + r.Host, status: http.StatusOK, header: http.Header{},
	}
	found, err := c.admit(req)
	if err == nil {
		req.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	}
	var body []byte
	if err == nil {
		body, err = c.perform(found, req)
	}
	if err == errDropped { //nolint:errorlint // It is never wrapped.
		panic(http.ErrAbortHandler) // net/http's way to cut a connection.
	}
	if refusal := asARMError(err); refusal != nil {
		req.status, body = refusal.status, encode(object{"error": refusal})
	}
	maps.Copy(w.Header(), req.header)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Ms-Request-Id", uuid.NewString())
	w.WriteHeader(req.status)
	_, _ = w.Write(body) // A caller that has gone needs no answer.
}

// admit authenticates a request, and finds its route.
func (c *Cloud) admit(r *request) (*route, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if r.Path != PricesPath && !c.tenant.Valid(token) {
		return nil, failure(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is missing, invalid or expired.")
	}
	parts := strings.Split(r.Path, "/")
	for i := range c.routes {
		if found := &c.routes[i]; found.match(r, parts) {
			return found, c.checkScope(found, r)
		}
	}
	return nil, badRequest("InvalidResourceType", "%s %s is not simulated.", r.Method, r.Path)
}

func (c *Cloud) checkScope(found *route, r *request) error {
	if version := r.Query.Get("api-version"); !slices.Contains(strings.Split(found.versions, ","), version) {
		return badRequest("InvalidApiVersionParameter", "The api-version '%s' is invalid. The supported versions are '%s'.", version, found.versions)
	}
	if id := r.vars["subscription"]; id != "" && !strings.EqualFold(id, SubscriptionID) {
		return failure(http.StatusNotFound, "SubscriptionNotFound", "The subscription '%s' could not be found.", id)
	}
	return c.checkLocation(cmp.Or(r.vars["location"], c.Region()))
}

// perform carries out a call, with its hooks and faults. One that has arrived takes effect even if its caller goes away.
func (c *Cloud) perform(found *route, r *request) (body []byte, err error) {
	c.count(r.Action)
	c.intercept(r.Call)
	if c.config.Latency > 0 {
		select {
		case <-time.After(c.config.Latency):
		case <-c.closed:
		}
	}
	if c.isClosed() {
		return nil, failure(http.StatusServiceUnavailable, "ServiceUnavailable", "The simulator is closed.")
	}
	fault := c.nextFault(r.Call)
	if fault == nil || fault.AfterEffect {
		body, err = c.handle(found, r)
	}
	if fault != nil {
		err = fault.answer(r)
	}
	r.Phase = After
	if err != nil {
		r.ErrorCode = asARMError(err).Code
	}
	c.intercept(r.Call)
	return body, err
}

func (c *Cloud) handle(found *route, r *request) ([]byte, error) {
	c.mu.Lock()
	defer c.unlock()
	if err := c.throttle(r); err != nil {
		return nil, err
	}
	if group := r.vars["group"]; group != "" && !c.hasGroup(group) {
		return nil, failure(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", group)
	}
	doc, err := found.handler(r)
	if err != nil || doc == nil {
		return nil, err
	}
	return encode(doc), nil
}

// id is the ID of the resource of a type that the request's path names.
func (r *request) id(kind string) string { return resourceID(r.vars["group"], kind, r.Name) }

// checkPreconditions applies If-None-Match and If-Match. A blank etag means that there is no resource.
func (r *request) checkPreconditions(etag string) error {
	match := r.Header.Get("If-Match")
	if etag != "" && r.Header.Get("If-None-Match") == "*" || match != "" && match != etag && (match != "*" || etag == "") {
		return failure(http.StatusPreconditionFailed, "PreconditionFailed", "The resource '%s' does not meet the request's If-Match or If-None-Match.", r.Name)
	}
	return nil
}

func (r *request) retryAfter(wait time.Duration) {
	r.header.Set("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
}

func getResource[T any](from table[T], render func(T) object) handler {
	return func(r *request) (object, error) {
		if item, found := from[strings.ToLower(r.Path)]; found {
			return render(item), nil
		}
		return nil, notFound(r.Path)
	}
}
