// Package diagnose finds out why a tenant's functions cannot answer. It needs only a
// developer's rights in that tenant, and no running registry. It changes nothing.
//
// It is one of the service's own parts, not an API for other programs.
package diagnose

import (
	"cmp"
	"context"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// Cause says why a function cannot answer. Scripts may branch on it.
type Cause string

// The values of Cause.
const (
	TenantSuspended    Cause = "TenantSuspended"
	TenantNotServed    Cause = "TenantNotServed"
	FunctionMissing    Cause = "FunctionMissing"
	RouteRefused       Cause = "RouteRefused"
	EnvironmentMissing Cause = "EnvironmentMissing"
	PackageMissing     Cause = "PackageMissing"
	SecretMissing      Cause = "SecretMissing"
	ConfigMapMissing   Cause = "ConfigMapMissing"
	BuilderMissing     Cause = "BuilderMissing"
	BuildUnfinished    Cause = "BuildUnfinished"
	BuildFailed        Cause = "BuildFailed"
	ImageMissing       Cause = "ImageMissing"
	QuotaExhausted     Cause = "QuotaExhausted"
	PoolEmpty          Cause = "PoolEmpty"
	PodRefused         Cause = "PodRefused"
	PodNotStarting     Cause = "PodNotStarting"
	PodCrashing        Cause = "PodCrashing"
)

// Problem is one reason why a function cannot answer.
type Problem struct {
	Function string `json:"function"`
	Cause    Cause  `json:"cause"`
	Message  string `json:"message"`
	// NextStep leads up to Command.
	NextStep string `json:"nextStep"`
	Command  string `json:"command"`
}

// Report is what a tenant's developers can know of it.
type Report struct {
	// Condition is nil for a namespace that is no tenant.
	Condition  *corev1.NamespaceCondition `json:"condition"`
	PathPrefix string                     `json:"pathPrefix"`
	Host       string                     `json:"host"`
	Quota      []remote.Usage             `json:"quota,omitempty"`
	// FunctionCount counts those that were examined.
	FunctionCount int       `json:"functionCount"`
	Problems      []Problem `json:"problems"`
	// Unchecked has a line for each thing that could not be read, and so may hide a problem.
	Unchecked []string `json:"unchecked"`
}

// tenant holds a tenant's objects.
type tenant struct {
	name      string
	condition *corev1.NamespaceCondition
	quota     []remote.Usage

	functions           []fission.Function
	routes              []fission.HTTPTrigger
	environments        objects[fission.Environment]
	packages            objects[fission.Package]
	secrets, configMaps objects[metav1.PartialObjectMetadata]
	pods                []corev1.Pod
	deployments         []appsv1.Deployment
}

// objects are those of one kind by name, or nil if they could not be read.
type objects[T any] map[string]T

func (o objects[T]) lacks(name string) bool {
	_, found := o[name]
	return o != nil && !found
}

// Examine fails only if it cannot read the Namespace or its Functions.
func Examine(ctx context.Context, cluster *remote.Cluster, settings remote.Settings, name string) (*Report, error) {
	namespace, err := cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if kube.NamespaceNotFound(err, name) {
		namespace = &corev1.Namespace{}
	} else if err != nil {
		return nil, cluster.Explain(ctx, err, kube.Permission{Verb: "get", Resource: "namespaces", Name: name}, remote.EditIn(name))
	}
	t := &tenant{name: name, condition: settings.Condition(namespace)}
	if t.functions, err = remote.ListIn[fission.Function](ctx, cluster, name, fission.Functions); err != nil {
		return nil, err
	}
	r := &reader{cluster: cluster, unchecked: []string{}}
	t.read(ctx, r, settings.PodNamespaces(name))

	report := &Report{Condition: t.condition, Quota: t.quota, FunctionCount: len(t.functions), Problems: t.problems(), Unchecked: r.unchecked}
	report.PathPrefix, report.Host = settings.Routes(name)
	slices.SortStableFunc(report.Problems, func(a, b Problem) int { return cmp.Compare(a.Function, b.Function) })
	slices.Sort(report.Unchecked)
	return report, nil
}

func (t *tenant) read(ctx context.Context, r *reader, podNamespaces []string) {
	var reads sync.WaitGroup
	reads.Go(func() { t.routes, _ = list[fission.HTTPTrigger](ctx, r, t.name, fission.HTTPTriggers) })
	reads.Go(func() { t.environments = byName[fission.Environment](ctx, r, t.name, fission.Environments) })
	reads.Go(func() { t.packages = byName[fission.Package](ctx, r, t.name, fission.Packages) })
	reads.Go(func() { t.configMaps = byName[metav1.PartialObjectMetadata](ctx, r, t.name, fission.ConfigMaps) })
	// The role view may not list Secrets, which matters only if a function names one.
	if slices.ContainsFunc(t.functions, func(f fission.Function) bool { return len(f.Spec.Secrets) > 0 }) {
		reads.Go(func() { t.secrets = byName[metav1.PartialObjectMetadata](ctx, r, t.name, fission.Secrets) })
	}
	reads.Go(func() {
		quotas, _ := list[corev1.ResourceQuota](ctx, r, t.name, corev1.SchemeGroupVersion.WithResource("resourcequotas"))
		t.quota = remote.Usages(quotas)
	})
	for _, namespace := range podNamespaces {
		pods, _ := list[corev1.Pod](ctx, r, namespace, fission.Pods)
		deployments, _ := list[appsv1.Deployment](ctx, r, namespace, fission.Deployments)
		t.pods, t.deployments = append(t.pods, pods...), append(t.deployments, deployments...)
	}
	reads.Wait()
}

// reader notes each list that fails, so that the others still count.
type reader struct {
	cluster *remote.Cluster

	mu        sync.Mutex
	unchecked []string
}

func list[T any](ctx context.Context, r *reader, namespace string, resource schema.GroupVersionResource) ([]T, bool) {
	items, err := remote.ListIn[T](ctx, r.cluster, namespace, resource)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unchecked = append(r.unchecked, remote.WithFix(err).Error())
	}
	return items, err == nil
}

func byName[T any, P interface {
	*T
	GetName() string
}](ctx context.Context, r *reader, namespace string, resource schema.GroupVersionResource) objects[T] {
	items, ok := list[T](ctx, r, namespace, resource)
	if !ok {
		return nil
	}
	named := objects[T]{}
	for _, item := range items {
		named[P(&item).GetName()] = item
	}
	return named
}
