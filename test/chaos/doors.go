package chaos

import (
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// doors gives each replica an endpoint of its own for one cloud, which tells who makes each call.
type doors struct {
	cloud http.Handler
	// launches recognises a call that launches machines, and may keep its record.
	launches func(r *http.Request, body []byte, call *launch) bool

	servers    [replicaCount]*httptest.Server
	lastCaller atomic.Int32
	trap       atomic.Pointer[trap]
}

// launch is one call that launches machines.
type launch struct {
	replica int
	arrived time.Time
	// hide keeps the cloud from showing the call's machines until show. Only some clouds can.
	hide func() (show func())
}

// trap catches the next launch.
type trap struct {
	// before runs before the call takes effect, and after before its caller knows. Either may be nil.
	before, after func(*launch)
	done          chan struct{}
}

func (d *doors) open(start func(*httptest.Server)) {
	for replica := range d.servers {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.serve(replica, w, r) }))
		server.Config.ErrorLog = log.New(io.Discard, "", 0) // Killed callers cut handshakes short.
		start(server)
		d.servers[replica] = server
	}
}

func (d *doors) serve(replica int, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	d.lastCaller.Store(int32(replica))
	call := &launch{replica: replica, arrived: time.Now()}
	if !d.launches(r, body, call) {
		d.cloud.ServeHTTP(w, r)
		return
	}
	caught := d.trap.Swap(nil)
	if caught == nil {
		d.cloud.ServeHTTP(w, r)
		return
	}
	answer := httptest.NewRecorder()
	caught.spring(call, func() { d.cloud.ServeHTTP(answer, r) })
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // The caller may be dead by now.
}

func (t *trap) spring(call *launch, perform func()) {
	defer close(t.done)
	if t.before != nil {
		t.before(call)
	}
	if t.after != nil {
		defer t.after(call) // The cloud cuts a connection by a panic.
	}
	perform()
}

// catch sets a trap and waits until it has been sprung. It reports false if no launch came in time.
func (d *doors) catch(t trap, patience time.Duration) bool {
	t.done = make(chan struct{})
	d.trap.Store(&t)
	select {
	case <-t.done:
	case <-time.After(patience):
		if d.trap.CompareAndSwap(&t, nil) {
			return false
		}
		<-t.done
	}
	return true
}

// owner is the replica that called last.
func (d *doors) owner() int { return int(d.lastCaller.Load()) }

func (d *doors) close() {
	for _, server := range d.servers {
		server.CloseClientConnections()
		server.Close()
	}
}
