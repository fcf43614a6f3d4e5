package awssim

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

const maxRequestBytes = 16 << 20

var credentialScope = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/\d{8}/([^/]+)/([^/]+)/aws4_request,`)

// ServeHTTP answers the /sim endpoints, and sends any other request to the service that it is signed for.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/sim/") {
		c.controls.ServeHTTP(w, r)
		return
	}
	request := &wire.Request{ID: uuid.NewString(), Origin: "http://" + r.Host}
	if r.TLS != nil {
		request.Origin = "https://" + r.Host
	}
	service, err := c.admit(w, r, request)
	protocol := c.apis[cmp.Or(service, "ec2")].Protocol
	var body []byte
	if err == nil {
		body, err = c.perform(r.Context(), service, request)
	}
	if err == errDropped { //nolint:errorlint // It is never wrapped.
		panic(http.ErrAbortHandler) // net/http's way to cut a connection.
	}
	w.Header().Set("Content-Type", protocol.ContentType())
	w.Header().Set("X-Amzn-Requestid", request.ID)
	if err != nil {
		failure := wire.AsError(err)
		body = protocol.Failure(w.Header(), request.ID, failure)
		w.WriteHeader(failure.Status)
	}
	_, _ = w.Write(body) // A caller that has gone needs no answer.
}

// admit authenticates and parses a request. It returns the service, if known, even with an error.
func (c *Cloud) admit(w http.ResponseWriter, r *http.Request, request *wire.Request) (string, error) {
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		return "", wire.Errorf("MissingAuthenticationToken", "The request is not signed with Signature Version 4.")
	}
	accessKeyID, region, service := scope[1], scope[2], scope[3]
	api, ok := c.apis[service]
	if !ok {
		return "", wire.Errorf("InvalidAction", "The service %s is not simulated.", service)
	}
	_, speaksQuery := api.Protocol.(wire.Query)
	refusal := "UnrecognizedClientException"
	if service == "ec2" {
		refusal = "AuthFailure"
	} else if speaksQuery {
		refusal = "InvalidClientTokenId"
	}
	if request.Caller, ok = c.sts.Principal(accessKeyID); !ok {
		return service, wire.Errorf(refusal, "AWS was not able to validate the provided access credentials.")
	}
	if !api.Global && region != c.config.Region {
		return service, wire.Errorf(refusal, "Credential should be scoped to the region %s, not %s.", c.config.Region, region)
	}
	var err error
	if request.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		return service, wire.Errorf("InvalidRequest", "Reading the request: %v", err)
	}
	if err := api.Protocol.Parse(r, request); err != nil {
		return service, err
	}
	if api.Operations[request.Action] == nil {
		return service, wire.Errorf("InvalidAction", "The action %s is not valid for this web service.", request.Action)
	}
	return service, nil
}

// perform carries out a call, with its hooks and faults. As on AWS, a call that has
// arrived takes effect even if its caller goes away.
func (c *Cloud) perform(ctx context.Context, service string, request *wire.Request) (body []byte, err error) {
	call := Call{
		Service: service, Action: request.Action, Phase: Before, Caller: request.Caller, Closed: c.closed,
		DryRun: request.Params.Get("DryRun") == "true", Params: maps.Clone(request.Params), Body: request.Body,
	}
	c.count(call)
	c.intercept(call)
	if !c.delay() {
		return nil, wire.Errorf("Unavailable", "The simulator is closed.")
	}
	fault := c.denial(call)
	if fault == nil {
		fault = c.nextFault(call)
	}
	if fault == nil || fault.AfterEffect {
		body, err = c.apis[service].Operations[request.Action](ctx, request)
	}
	if fault != nil {
		err = fault.failure()
	}
	call.Phase = After
	if err != nil {
		call.ErrorCode = wire.AsError(err).Code
	}
	c.intercept(call)
	return body, err
}

// delay waits for the latency, and reports whether the cloud is still open.
func (c *Cloud) delay() bool {
	if c.config.Latency > 0 {
		select {
		case <-time.After(c.config.Latency):
		case <-c.closed:
		}
	}
	select {
	case <-c.closed:
		return false
	default:
		return true
	}
}
