package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// Guard is the chart's tenantGuard. Its texts may hold ${namespace}.
type Guard struct {
	// Exempt is a label selector, or empty for none.
	Exempt      string  `json:"exempt"`
	Routes      Routes  `json:"routes"`
	Ingress     Ingress `json:"ingress"`
	TopicPrefix string  `json:"topicPrefix"`
	// Stored is false if these are only the settings that an upgrade would bring.
	Stored bool `json:"-"`
	// Version is the install's fission.version.
	Version fission.Version `json:"-"`
}

// Routes says which routes a tenant owns. With neither field, it may use any.
type Routes struct {
	PathPrefix string `json:"pathPrefix"`
	Host       string `json:"host"`
}

// Ingress says what a tenant's Ingress or HTTPRoute may have.
type Ingress struct {
	Enabled     bool                `json:"enabled"`
	Hosts       []string            `json:"hosts"`
	Annotations []string            `json:"annotations"`
	TLSSecrets  []string            `json:"tlsSecrets"`
	ParentRefs  []fission.ParentRef `json:"parentRefs"`
}

// InstalledGuard reads the install's settings. For an install that stores none, it returns
// those that an upgrade would bring, so that an audit can come first.
func InstalledGuard(ctx context.Context, client kubernetes.Interface, install config.Install) (Guard, error) {
	stored, err := client.CoreV1().ConfigMaps(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return Guard{}, fmt.Errorf("cannot read the tenant guard's settings: %w", err)
	}
	declared, _ := fission.ParseVersion(stored.Annotations["nsregistry.fission.io/fission-version"])
	guard := Guard{TopicPrefix: fission.OwnNamespace + ".", Version: cmp.Or(declared, fission.Oldest)}
	if settings, found := stored.Annotations["nsregistry.fission.io/tenant-guard"]; found {
		if err := json.Unmarshal([]byte(settings), &guard); err != nil {
			return Guard{}, fmt.Errorf("the tenant guard's settings on the ConfigMap %s/%s are damaged: %w; upgrade the chart to restore them", install.Namespace, install.Name, err)
		}
		guard.Stored = true
		return guard, nil
	}

	policy, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, install.Name+"-guard-httptriggers", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return Guard{}, fmt.Errorf("cannot read the tenant guard's routes: %w", err)
	}
	guard.Routes = cmp.Or(
		Routes{PathPrefix: policy.Annotations["nsregistry.fission.io/path-prefix"], Host: policy.Annotations["nsregistry.fission.io/host"]},
		Routes{PathPrefix: "/" + fission.OwnNamespace + "/"},
	)
	return guard, nil
}

var (
	pathPrefixForm = regexp.MustCompile(`^(/|/[\w./~-]*\$\{namespace\}[\w./~-]*)?$`)
	hostForm       = regexp.MustCompile(`^([a-z0-9.-]*\$\{namespace\}[a-z0-9.-]*)?$`)
)

// Validate names the flag whose value cannot work.
func (o Routes) Validate() error {
	if !pathPrefixForm.MatchString(o.PathPrefix) {
		return fmt.Errorf("--path-prefix: %q must be a plain path with ${namespace} once, such as '/${namespace}/' in single quotes", o.PathPrefix)
	}
	if !hostForm.MatchString(o.Host) {
		return fmt.Errorf("--host: %q must be a lower-case host with ${namespace} once, such as '${namespace}.fn.example.com' in single quotes", o.Host)
	}
	return nil
}

// own returns a setting for one namespace.
func own(setting, namespace string) string {
	return strings.ReplaceAll(setting, fission.OwnNamespace, namespace)
}
