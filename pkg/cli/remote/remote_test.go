package remote

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// The end-to-end tests cover the rest of this package on a real API server.

func TestTheCommandThatGrantsARightCanBePasted(t *testing.T) {
	role := Viewer.grant("nsregistry", "fission")
	for user, want := range map[string]string{
		"jane@example.com":                 "nsregistry-cli-viewer-jane-example-com --role nsregistry-cli-viewer --user jane@example.com",
		"system:serviceaccount:ci:builder": "nsregistry-cli-viewer-ci-builder --role nsregistry-cli-viewer --serviceaccount ci:builder",
		"O'Neil; $(id)":                    `nsregistry-cli-viewer-o-neil-id --role nsregistry-cli-viewer --user 'O'\''Neil; $(id)'`,
		"":                                 "nsregistry-cli-viewer-user --role nsregistry-cli-viewer --user USER",
	} {
		assert.Equal(t, "kubectl -n fission create rolebinding "+want, (&RefusedError{User: user, grant: role}).Command())
	}
}

func TestATokenIsShortLivedAndRenewedAtHalfItsLife(t *testing.T) {
	var issued atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request authenticationv1.TokenRequest
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		assert.Equal(t, authenticationv1.TokenRequestSpec{Audiences: []string{"nsregistry"}, ExpirationSeconds: new(int64(600))}, request.Spec)
		request.Status.Token = fmt.Sprint("token-", issued.Add(1))
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(request))
	}))
	defer server.Close()
	client := kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	tokens := (&Install{Install: config.DefaultInstall(), cluster: &Cluster{Client: client}}).Tokens(Viewer)
	token := func() string {
		token, err := tokens.Token(t.Context())
		require.NoError(t, err)
		return token
	}

	assert.Equal(t, "token-1", token())
	assert.Equal(t, "token-1", token())
	tokens.renewAt = tokens.renewAt.Add(-5 * time.Minute)
	assert.Equal(t, "token-2", token())
}
