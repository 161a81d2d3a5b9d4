package provision

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Kind is all that provisioning knows of a kind of object. There is one value
// for each kind, so pointers to it compare.
type Kind struct {
	apiVersion, name, plural string
	// discovered is the API server's plural for a kind that only templates name.
	discovered *atomic.Pointer[string]
	// metadataField is "labels" or "annotations" for the two kinds that stand for keys of a Namespace.
	metadataField string
	// fields are the top-level fields that are wholly ours. Of any other, only
	// what a template sets is ours.
	fields []string
	// defaulted are the keys within fields that the API server adds to a template.
	defaulted []string
	// immutable are the paths, with dots, that only a new object can change.
	immutable []string
	// quantities is true if equal amounts can be spelled differently in its fields.
	quantities bool
	// group names the kinds whose changes depend on each other, and the steps
	// order them: what is new comes before what it replaces goes.
	group                 string
	writeStep, deleteStep int
}

// The kinds that the registry makes without a template. A template's kind needs no entry.
var (
	ServiceAccount = &Kind{apiVersion: "v1", name: "ServiceAccount", plural: "serviceaccounts", group: "access", deleteStep: 2}
	RoleBinding    = &Kind{
		apiVersion: "rbac.authorization.k8s.io/v1", name: "RoleBinding", plural: "rolebindings",
		fields: []string{"subjects"}, defaulted: []string{"apiGroup"}, group: "access", deleteStep: 1,
	}
	// LimitRange is made first and deleted last, since a quota without it rejects pods.
	LimitRange = &Kind{
		apiVersion: "v1", name: "LimitRange", plural: "limitranges",
		fields: []string{"spec"}, defaulted: []string{"default", "defaultRequest"}, quantities: true, group: "limits", deleteStep: 2,
	}
	ResourceQuota = &Kind{
		apiVersion: "v1", name: "ResourceQuota", plural: "resourcequotas",
		fields: []string{"spec"}, immutable: []string{"spec.scopes"}, quantities: true, group: "limits", writeStep: 1, deleteStep: 1,
	}
	NetworkPolicy = &Kind{
		apiVersion: "networking.k8s.io/v1", name: "NetworkPolicy", plural: "networkpolicies",
		fields: []string{"spec"}, defaulted: []string{"policyTypes", "protocol"}, group: "policies", deleteStep: 1,
	}
	Secret = &Kind{
		apiVersion: "v1", name: "Secret", plural: "secrets",
		fields: []string{"data"}, immutable: []string{"type"}, group: "secrets", deleteStep: 1,
	}
	ConfigMap = &Kind{
		apiVersion: "v1", name: "ConfigMap", plural: "configmaps",
		fields: []string{"data", "binaryData"}, group: "configmaps", deleteStep: 1,
	}
)

// Kinds returns the kinds that every install looks after, in an order that is safe for deleting.
func Kinds() []*Kind {
	return []*Kind{RoleBinding, ServiceAccount, ResourceQuota, LimitRange, NetworkPolicy}
}

// kindSet holds the one Kind of each name.
type kindSet map[schema.GroupKind]*Kind

func newKindSet() kindSet {
	set := kindSet{}
	for _, kind := range append(Kinds(), Secret, ConfigMap, NamespaceLabel, NamespaceAnnotation) {
		set[kind.gvk().GroupKind()] = kind
	}
	return set
}

// add returns the set's Kind, which it makes if there is none.
func (set kindSet) add(gvk schema.GroupVersionKind) *Kind {
	if set[gvk.GroupKind()] == nil {
		set[gvk.GroupKind()] = &Kind{
			apiVersion: gvk.GroupVersion().String(), name: gvk.Kind, plural: englishPlural(strings.ToLower(gvk.Kind)),
			discovered: &atomic.Pointer[string]{}, group: "template " + gvk.GroupKind().String(), deleteStep: 1,
		}
	}
	return set[gvk.GroupKind()]
}

var sibilantEnd, consonantYEnd = regexp.MustCompile(`(s|x|z|ch|sh)$`), regexp.MustCompile(`[^aeiou]y$`)

// englishPlural is the chart's rule too, which has no cluster to ask.
func englishPlural(kind string) string {
	switch {
	case kind == "endpoints":
		return kind
	case sibilantEnd.MatchString(kind):
		return kind + "es"
	case consonantYEnd.MatchString(kind):
		return strings.TrimSuffix(kind, "y") + "ies"
	default:
		return kind + "s"
	}
}

func (k *Kind) String() string { return k.name }

// Resource returns where the API server keeps objects of the kind. For a
// template's kind it is a guess until Discover has succeeded.
func (k *Kind) Resource() schema.GroupVersionResource {
	if k.discovered != nil && k.discovered.Load() != nil {
		return k.gvk().GroupVersion().WithResource(*k.discovered.Load())
	}
	return k.gvk().GroupVersion().WithResource(k.plural)
}

func (k *Kind) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name)
}

func (k *Kind) apiPath() string {
	if k.gvk().Group == "" {
		return "/api"
	}
	return "/apis"
}

// Discover asks the API server for the kind's resource. If it has none, the
// error is a lifecycle.Failure with CodeKindNotInstalled.
func (k *Kind) Discover(ctx context.Context, client kubernetes.Interface) error {
	if k.discovered == nil {
		return nil
	}
	var served metav1.APIResourceList
	request := client.Discovery().RESTClient().Get().AbsPath(path.Join(k.apiPath(), k.apiVersion)).Timeout(requestTimeout)
	if err := request.Do(ctx).Into(&served); err != nil && !kube.NotInstalled(err) {
		return failure(lifecycle.CodeAPIUnavailable, "", "cannot discover the kind %s of %s: %s", k, k.apiVersion, serverWords(err))
	}
	for _, resource := range served.APIResources {
		if resource.Kind != k.name || strings.Contains(resource.Name, "/") {
			continue
		}
		if !resource.Namespaced {
			return failure(lifecycle.CodeObjectInvalid, "create it once, outside the profile", "the kind %s of %s is cluster-scoped", k, k.apiVersion)
		}
		k.discovered.Store(&resource.Name)
		return nil
	}
	return k.notInstalled()
}

func (k *Kind) notInstalled() *lifecycle.Failure {
	return &lifecycle.Failure{
		Code: lifecycle.CodeKindNotInstalled, Err: fmt.Errorf("the kind %s of %s is not installed", k, k.apiVersion),
		Fix: "install its CustomResourceDefinition, or correct the template",
	}
}
