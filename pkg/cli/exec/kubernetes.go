package exec

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// kubernetesAPI fits the proxy to Fission's CLI.
type kubernetesAPI struct {
	proxy.NoAdapter

	session *session
}

func (k kubernetesAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	// After an upload, the CLI looks for storagesvc's Service only to put its name into the archive's URL.
	if c, ok := apiresource.ParseCollection(req, ""); ok && c.Resource == fission.Services && c.Namespace == "" && !c.Watch &&
		c.LabelSelector == fission.StorageSelector {
		service, err := json.Marshal(corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: fission.StorageService, Namespace: k.session.settings.FissionNamespace}})
		if err != nil {
			return nil, err
		}
		return k.RespondList(req.Context(), c, "", service)
	}

	response, err := k.Proxy.RoundTrip(req)
	if err != nil || response.StatusCode != http.StatusForbidden || !k.grantedByEdit(req) {
		return response, err
	}
	refusal, ok := statusOf(response)
	if !ok || !kube.RefusedByRBAC(refusal) {
		return response, nil
	}
	// The API server has named the right, so only the fix is added.
	refusal.ErrStatus.Message += "; " + k.session.Cluster.Refused(req.Context(), refusal, kube.Permission{}, remote.EditIn(k.session.Tenant)).Fix()
	return nil, refusal
}

// grantedByEdit is true of the requests of Fission's CLI in the tenant.
func (k kubernetesAPI) grantedByEdit(req *http.Request) bool {
	path, ok := apiresource.ParsePath(req.URL.Path, "")
	return ok && (path.Namespace == "" || path.Namespace == k.session.Tenant) &&
		(slices.ContainsFunc(fission.Kinds, func(kind fission.Kind) bool { return kind.Resource == path.Resource }) ||
			slices.Contains(fission.Resources{fission.ConfigMaps, fission.Pods, fission.Secrets}, path.Resource))
}

// statusOf returns the API server's own error, if a response is one. The body can still be read afterwards.
func statusOf(response *http.Response) (*apierrors.StatusError, bool) {
	if response.StatusCode < http.StatusBadRequest || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/") {
		return nil, false
	}
	const maxStatusBytes = 64 << 10
	start, _ := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes)) // The next reader gets the error.
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}

	object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(start, nil, nil) // What fails is no Status.
	status, ok := object.(*metav1.Status)
	if !ok {
		return nil, false
	}
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(start))
	return &apierrors.StatusError{ErrStatus: *status}, true
}
