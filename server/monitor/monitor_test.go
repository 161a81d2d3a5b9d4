package monitor

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
)

func get(t *testing.T, options Options, path string) (int, string) {
	t.Helper()
	recorder := httptest.NewRecorder()
	Handler(options).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return recorder.Code, recorder.Body.String()
}

func TestReadyzNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		notReady, problem error
		code              int
		body              string
	}{
		{nil, nil, http.StatusOK, "ok\n"},
		{nil, errors.New("no Lease"), http.StatusOK, "ok, but no Lease\n"},
		{errors.New("no\x1b[2J list"), errors.New("no Lease"), http.StatusServiceUnavailable, `not ready: no\x1b[2J list` + "\n"},
	} {
		options := Options{Ready: func() error { return c.notReady }, Problem: func() error { return c.problem }, Stuck: func() error { return nil }}
		code, body := get(t, options, "/readyz")
		assert.Equal(t, c.code, code)
		assert.Equal(t, c.body, body)
		code, _ = get(t, options, "/healthz")
		assert.Equal(t, http.StatusOK, code, "a restart would mend none of these")
	}
}

func TestWebhooksProbePassesUnlessAnotherReplicaMayBeReady(t *testing.T) {
	for noneReadier, want := range map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable} {
		options := Options{Ready: func() error { return errors.New("no list") }, NoneReadier: func() bool { return noneReadier }}
		code, body := get(t, options, "/readyz/webhook")
		assert.Equal(t, want, code)
		assert.Contains(t, body, "not ready: no list")
	}
}

func TestHealthzFailsWhileTheReplicaIsStuck(t *testing.T) {
	code, body := get(t, Options{Stuck: func() error { return errors.New("stuck") }}, "/healthz")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.Equal(t, "stuck\n", body)
}

func TestProfilesAreServedOnlyOnRequest(t *testing.T) {
	code, _ := get(t, Options{}, "/debug/pprof/goroutine")
	assert.Equal(t, http.StatusNotFound, code)
	code, body := get(t, Options{Pprof: true}, "/debug/pprof/goroutine?debug=1")
	assert.Equal(t, http.StatusOK, code)
	assert.Contains(t, body, "goroutine profile")
}

func TestOnlyTheLeaderShowsTheLeadersMetrics(t *testing.T) {
	scrape := func(election *leader.Election) string {
		metrics := NewMetrics(election)
		metrics.Leader.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "tenants", Help: "Tenants."}))
		_, body := get(t, Options{Metrics: metrics}, "/metrics")
		return body
	}

	standby := scrape(leader.New(leader.Config{Log: zap.NewNop()}))
	assert.Contains(t, standby, "\nnsregistry_leader 0\n")
	assert.Contains(t, standby, "\ngo_goroutines ")
	assert.NotContains(t, standby, "tenants")

	leading := scrape(leader.Unopposed())
	assert.Contains(t, leading, "\nnsregistry_leader 1\n")
	assert.Contains(t, leading, "\ntenants 0\n")
}
