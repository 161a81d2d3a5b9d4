package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Settings are what the chart tells people who may not read the install's Deployment.
type Settings struct {
	// Name is the install's.
	Name             string
	FissionNamespace string

	conditionType    corev1.NamespaceConditionType
	pathPrefix, host string
	podNamespaces    []string
}

// Settings reads the chart's ConfigMap. With an error it returns the defaults, which may still do.
// grant says who may read it, given the install's name and the ConfigMap's namespace.
func (c *Cluster) Settings(ctx context.Context, target Target, grant func(install, namespace string) Grant) (Settings, error) {
	const suffix = "-settings"
	at := target.orDefault()
	configMap, err := c.Client.CoreV1().ConfigMaps(at.Namespace).Get(ctx, at.Name+suffix, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		install, findErr := c.Find(ctx, target)
		if findErr != nil {
			return Settings{}, findErr
		}
		at = Target{Namespace: install.Namespace, Name: install.Name}
		configMap, err = c.Client.CoreV1().ConfigMaps(at.Namespace).Get(ctx, at.Name+suffix, metav1.GetOptions{})
	}
	var data map[string]string
	switch {
	case err == nil:
		data = configMap.Data
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("there is no ConfigMap %s/%s; upgrade the chart", at.Namespace, at.Name+suffix)
	default:
		err = c.Explain(ctx, err, kube.Permission{Verb: "get", Resource: "configmaps", Name: at.Name + suffix}, grant(at.Name, at.Namespace))
	}
	return Settings{
		Name:             at.Name,
		FissionNamespace: cmp.Or(data["fissionNamespace"], at.Namespace),
		conditionType:    corev1.NamespaceConditionType(data["conditionType"]),
		pathPrefix:       data["pathPrefix"],
		host:             data["host"],
		podNamespaces:    strings.Fields(data["functionNamespace"] + " " + data["builderNamespace"]),
	}, err
}

// Routes returns the path prefix and the host that a tenant's routes must have. Either may be empty.
func (s Settings) Routes(tenant string) (pathPrefix, host string) {
	own := strings.NewReplacer("${namespace}", tenant)
	return own.Replace(s.pathPrefix), own.Replace(s.host)
}

// PodNamespaces returns the namespaces in which a tenant's function and builder pods may run.
func (s Settings) PodNamespaces(tenant string) []string {
	if tenant != config.DefaultTenant {
		return []string{tenant}
	}
	return slices.Compact(slices.Sorted(slices.Values(append([]string{tenant}, s.podNamespaces...))))
}

var reasons = []lifecycle.ConditionReason{
	lifecycle.ReasonActive, lifecycle.ReasonRegistering, lifecycle.ReasonFailed, lifecycle.ReasonSuspended, lifecycle.ReasonRemoving,
}

// Condition returns the registry's condition on a namespace, or nil if it has none.
func (s Settings) Condition(namespace *corev1.Namespace) *corev1.NamespaceCondition {
	at := slices.IndexFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		// If the settings could not be read, the reason tells ours from those of Kubernetes.
		return c.Type == s.conditionType || s.conditionType == "" && slices.Contains(reasons, lifecycle.ConditionReason(c.Reason))
	})
	if at < 0 {
		return nil
	}
	return &namespace.Status.Conditions[at]
}

// ListIn returns a tenant's objects of one resource. A refusal names the binding that a developer needs.
func ListIn[T any](ctx context.Context, c *Cluster, tenant string, resource schema.GroupVersionResource) ([]T, error) {
	var none T
	accept := runtime.ContentTypeJSON
	if _, onlyMetadata := any(none).(metav1.PartialObjectMetadata); onlyMetadata {
		accept += ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	}
	result := c.Client.CoreV1().RESTClient().Get().AbsPath(apiresource.GroupPath(resource.GroupVersion())).
		Namespace(tenant).Resource(resource.Resource).SetHeader("Accept", accept).Do(ctx)
	body, _ := result.Raw() // Error has the same failure, in the API server's own words.
	err := result.Error()
	var list struct{ Items []T }
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, c.Explain(ctx, err, kube.Permission{Verb: "list", Group: resource.Group, Resource: resource.Resource}, EditIn(tenant))
	}
	return list.Items, nil
}
