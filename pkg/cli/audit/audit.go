// Package audit finds what already breaks the tenant guard's rules, which routes
// collide, and what of Fission's sits in a namespace that is not served.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/fission-nsregistry/nsregistry/client/sweep"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
)

// Options says whose tenants to audit, and by which rules.
type Options struct {
	Install config.Install
	Config  config.Config
	Guard   Guard
}

// A Package may hold its archive, so a page of them can be large.
const pageSize = 200

var workloadKinds = map[string]schema.GroupVersionResource{
	"Deployment": fission.Deployments, "HorizontalPodAutoscaler": fission.Autoscalers, "Pod": fission.Pods, "Service": fission.Services,
}

type auditor struct {
	Options
	report Report
	// guarded holds the namespaces that the policies cover, and served those that components are given.
	guarded, served map[string]bool
	routes          []route
}

// Run reads the cluster a page at a time, and changes nothing.
func Run(ctx context.Context, cluster *rest.Config, options Options) (Report, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1 // One request runs at a time anyway.
	client, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return Report{}, err
	}
	a := &auditor{Options: options, report: Report{Findings: []Finding{}}, guarded: map[string]bool{}, served: map[string]bool{}}
	if err := a.readNamespaces(ctx, client); err != nil {
		return Report{}, err
	}
	// The config made one client, so it makes these.
	if err := a.readFissionObjects(ctx, dynamic.NewForConfigOrDie(cluster)); err != nil {
		return Report{}, err
	}
	if err := a.readWorkloads(ctx, metadata.NewForConfigOrDie(cluster)); err != nil {
		return Report{}, err
	}
	a.report.Findings = slices.Concat(a.report.Findings, collisions(a.routes), ingressClashes(a.routes))
	slices.SortStableFunc(a.report.Findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
	})
	return a.report, nil
}

// each visits every item of a list. A kind that is not installed has none.
func each[Item, List runtime.Object](ctx context.Context, resource string, list func(context.Context, metav1.ListOptions) (List, error), visit func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		visit(object.(Item)) //nolint:forcetypeassert // The caller names the list's own item type.
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot list %s: %w", resource, err)
	}
	return nil
}

func (a *auditor) readNamespaces(ctx context.Context, client kubernetes.Interface) error {
	rules := discovery.NewRules(a.Config, a.Install)
	exempt, err := labels.Parse(a.Guard.Exempt)
	if err != nil {
		return fmt.Errorf("tenantGuard.exempt: %w", err)
	}
	err = each(ctx, "namespaces", client.CoreV1().Namespaces().List, func(object *corev1.Namespace) {
		ns := rules.Classify(object)
		a.guarded[ns.Name] = !a.Config.IsStatic(ns.Name) && (exempt.Empty() || !exempt.Matches(labels.Set(ns.Labels)))
		// A tenant has no condition for the first moments of its onboarding.
		a.served[ns.Name] = ns.Condition.Served() || ns.Selected && object.Labels[config.LabelSuspended] != "true"
	})
	for _, pods := range []config.PodNamespace{config.PodNamespaceFunction, config.PodNamespaceBuilder} {
		if a.served[config.DefaultTenant] {
			a.served[a.Config.PodsIn(config.DefaultTenant, pods)] = true
		}
	}
	return err
}

func (a *auditor) readFissionObjects(ctx context.Context, client dynamic.Interface) error {
	for _, kind := range fission.KindsOf(a.Guard.Version) {
		check := func(object *unstructured.Unstructured) { a.checkObject(kind, object) }
		if err := each(ctx, kind.Resource.Resource, client.Resource(kind.Resource).List, check); err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) checkObject(kind fission.Kind, object *unstructured.Unstructured) {
	a.report.Objects++
	namespace := object.GetNamespace()
	broken := append(fieldViolations(kind, object, a.Guard.Version), a.installViolations(kind, object)...)
	var trigger fission.HTTPTrigger
	// One that does not decode is no route for the router either.
	if kind.Resource == fission.HTTPTriggers && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &trigger) == nil {
		r := routeOf(trigger)
		broken = a.Guard.routeViolations(r)
		if a.served[namespace] {
			a.routes = append(a.routes, r)
		}
	}
	if a.guarded[namespace] {
		for _, v := range broken {
			a.report.add(CheckGuard, object.GetKind(), object, v)
		}
	}
	if a.unserved(namespace) {
		a.report.add(CheckNotServed, object.GetKind(), object, violation{message: "no component sees it; onboard or resume the namespace, or delete it"})
	}
}

func (a *auditor) readWorkloads(ctx context.Context, client metadata.Interface) error {
	for kind, resource := range workloadKinds {
		err := each(ctx, resource.Resource, client.Resource(resource).List, func(object *metav1.PartialObjectMetadata) {
			if a.unserved(object.Namespace) && sweep.MadeByFission(object) {
				a.report.add(CheckNotServed, kind, object, violation{message: "Fission made it, and no component looks after it; delete it"})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unserved is false of a namespace that was made after the namespaces were read.
func (a *auditor) unserved(namespace string) bool {
	served, known := a.served[namespace]
	return known && !served
}
