package webhook

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// test/injection has the requests of a real API server. These are the ones that it does not send.
func TestRequestsThatGetNoPatch(t *testing.T) {
	const review = `{"request": {"uid": "7", "operation": "CREATE", "kind": {"version": "v1", "kind": "Pod"}, "namespace": "fission",
		"object": {"spec": {"serviceAccountName": "fission-router", "containers": [{"name": "router"}]}}}}`
	settings := inject.Settings{Install: config.DefaultInstall(), Mode: inject.Embedded, Components: map[string]string{"fission-router": "router"}}
	post := func(body string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/inject", strings.NewReader(body))
		handler{settings: settings, log: zap.NewNop()}.ServeHTTP(response, request)
		return response
	}
	assert.Contains(t, post(review).Body.String(), `"patchType":"JSONPatch"`)

	for name, c := range map[string]struct {
		old, changed string
		code         int
		answer       string
	}{
		"another namespace": {`"fission"`, `"team-a"`, http.StatusOK, `"allowed":true`},
		"an update":         {"CREATE", "UPDATE", http.StatusOK, `"allowed":true`},
		"another kind":      {"Pod", "Binding", http.StatusOK, `"allowed":true`},
		"no pod":            {`[{"name": "router"}]`, "3", http.StatusOK, `"allowed":false`},
		"no request":        {"request", "response", http.StatusBadRequest, "AdmissionReview"},
		"no JSON":           {"{", "<", http.StatusBadRequest, "AdmissionReview"},
		"too large":         {"7", strings.Repeat("7", maxReviewBytes), http.StatusRequestEntityTooLarge, "under 256 KiB"},
	} {
		response := post(strings.Replace(review, c.old, c.changed, 1))
		assert.Equal(t, c.code, response.Code, name)
		assert.Contains(t, response.Body.String(), c.answer, name)
		assert.NotContains(t, response.Body.String(), `"patch"`, name)
	}
}
