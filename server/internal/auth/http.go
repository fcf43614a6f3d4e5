package auth

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// HTTPSConfig returns the TLS settings of a server for AdmitViewers. It is nil without security.
func (g *Gate) HTTPSConfig() *tls.Config {
	if !g.policy().Secured() {
		return nil
	}
	return g.serverTLS("h2", "http/1.1")
}

// AdmitViewers lets operators through, by client certificate, by bearer token, or by Basic with
// the token as the password. A browser sends these unasked, so an admin too is only a viewer in
// the request's context. That context suits FleetService's handlers, and Forward.
func (g *Gate) AdmitViewers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := g.viewerOf(r)
		if err == nil {
			next.ServeHTTP(w, r.WithContext(withCaller(r.Context(), caller)))
			return
		}
		if g.record(err, r.Method+" "+r.URL.Path, r.RemoteAddr) == refusedAccess {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		// Only a new connection can bring another certificate.
		w.Header().Set("Connection", "close")
		w.Header().Set("WWW-Authenticate", `Basic realm="Sawmill: any user name, and a token as the password", charset="UTF-8"`)
		http.Error(w, err.Error(), http.StatusUnauthorized)
	})
}

func (g *Gate) viewerOf(r *http.Request) (Caller, error) {
	switch secured := g.policy().Secured(); {
	case secured && r.TLS == nil:
		return Caller{}, refusef(refusedAccess, "credentials need TLS; use https")
	case !secured && !isLoopbackHost(r.Host):
		// Any web page can point a name of its own at 127.0.0.1.
		return Caller{}, refusef(refusedAccess, "a server without security answers only to a loopback name; use 127.0.0.1 or localhost")
	}
	credential := presented{authorization: r.Header.Values(authorizationHeader)}
	if _, password, ok := r.BasicAuth(); ok {
		credential.authorization = []string{"Bearer " + password}
	}
	if r.TLS != nil {
		credential.chain = r.TLS.PeerCertificates
	}
	caller, err := g.authenticate(r.Context(), credential)
	if err != nil {
		return Caller{}, err
	}
	if !caller.isOperator() {
		return Caller{}, refusef(refusedAccess, "%s may not see this: it needs the viewer or admin role", caller)
	}
	caller.Role = RoleViewer
	return caller, nil
}

func isLoopbackHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return IsLoopback(strings.Trim(host, "[]"))
}

// IsLoopback reports whether a host is one that a server without security may serve. It asks no resolver.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
