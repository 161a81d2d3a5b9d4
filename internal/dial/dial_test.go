package dial

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestServiceNamesAreInTheCluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	assert.True(t, inCluster("nsregistry.fission.svc:9090"))
	assert.True(t, inCluster("nsregistry.fission.svc.cluster.local:9090"))
	assert.False(t, inCluster("nsregistry.example.com:9090"))
}

// Go reads the proxy's variables once, so no other test here may dial.
func TestProxyIsUsedOnlyOutsideAPod(t *testing.T) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
	// This reaches the registry on loopback, but unlike 127.0.0.1 is not exempt from proxies.
	address := strings.Replace(scripted.New(t).Address, "127.0.0.1", net.IPv4zero.String(), 1)
	call := func() error {
		conn, err := New(Options{Address: address, Insecure: true})
		require.NoError(t, err)
		defer conn.Close()
		_, err = nsregistryv1.NewAdminServiceClient(conn).GetNamespace(t.Context(), &nsregistryv1.GetNamespaceRequest{})
		return err
	}

	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	assert.ErrorContains(t, call(), "404 Not Found")
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	assert.Equal(t, codes.Unimplemented, status.Code(call()), "the registry itself answered")
}
