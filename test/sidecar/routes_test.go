package sidecar

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// routes answers as Fission's router does to a method that no route has.
type routes struct {
	mu    sync.Mutex
	codes map[string]int // by host and path; 404 otherwise
	asked map[string]bool
}

func (r *routes) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked[req.Method] = true
	w.WriteHeader(cmp.Or(r.codes[req.Host+req.URL.Path], r.codes[req.URL.Path], http.StatusNotFound))
}

func (r *routes) set(route string, code int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.codes[route] = code
}

func startRouter(t *testing.T) (*rig.Install, *routes) {
	t.Helper()
	in := install(t, "router", noTimeouts)
	in.Serve()
	r := &routes{codes: map[string]int{}, asked: map[string]bool{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	sidecar := in.NewSidecar("router")
	sidecar.Flags = []string{fmt.Sprint("--router-port=", netip.MustParseAddrPort(server.Listener.Addr().String()).Port())}
	sidecar.Start()
	sidecar.AwaitReady()
	start(t, sidecar, "router")
	in.AwaitActive(in.Static)
	return in, r
}

// labelWithTriggers makes a tenant that has the Function "one", and an HTTPTrigger for each body.
func labelWithTriggers(t *testing.T, in *rig.Install, bodies ...string) string {
	t.Helper()
	tenant := in.Unlabelled("a" + rand.String(4))
	create(t, "Function", tenant)
	for i, body := range bodies {
		trigger, err := cluster.Parse(fmt.Appendf(nil, "{apiVersion: fission.io/v1, kind: HTTPTrigger, metadata: {name: t%d}, %s}", i, body))
		require.NoError(t, err)
		require.NoError(t, shared.Apply(t.Context(), tenant, trigger))
	}
	in.Label(tenant)
	return tenant
}

func TestTheRoutersAckWaitsForEachRoute(t *testing.T) {
	in, router := startRouter(t)
	tenant := labelWithTriggers(t, in,
		`spec: {relativeurl: /plain, functionref: {type: name, name: one}}`,
		`spec: {host: a.example.com, prefix: /hosted/, functionref: {type: function-weights, functionweights: {one: 100}}}`,
		`spec: {relativeurl: "/users/{id}", functionref: {type: name, name: one}}`,
	)
	in.AwaitPhase(tenant, rig.Registering)
	for _, route := range []string{"/plain", "a.example.com/hosted/", "/users/x"} {
		assert.Never(t, func() bool { return in.Record(tenant).GetPhase() == rig.Active }, brief/2, brief/10, "without "+route)
		router.set(route, http.StatusMethodNotAllowed)
	}
	in.AwaitActive(tenant)
	router.mu.Lock()
	defer router.mu.Unlock()
	assert.Equal(t, map[string]bool{"NSREGISTRY": true}, router.asked, "any usual method would call the function")
}

func TestARouteThatCannotBeServedOrProbedBlocksNoAck(t *testing.T) {
	in, router := startRouter(t)
	router.set("/authenticated", http.StatusUnauthorized)
	in.AwaitActive(labelWithTriggers(t, in,
		`spec: {relativeurl: /no-function, functionref: {type: name, name: missing}}`,
		`spec: {relativeurl: /refused, functionref: {type: name, name: one}}, `+
			`status: {conditions: [{type: RouteAdmitted, status: "False", reason: InvalidCorsConfig, observedGeneration: 1}]}`,
		`spec: {relativeurl: "/users/{id:[0-9]+}", functionref: {type: name, name: one}}`,
		`spec: {relativeurl: /authenticated, functionref: {type: name, name: one}}`,
	))
	in.AwaitActive(labelWithTriggers(t, in, `spec: {relativeurl: /no-alias, functionref: {type: name, name: one, alias: missing}}`))
}
