// Package deployed reads what a cluster runs of Fission: its components, the
// workloads that it has made for tenants, and the keys that they hold. It changes nothing.
//
// It is one of the service's own parts, not an API for other programs.
package deployed

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
)

// AnnotationSubchart is on the chart's ConfigMap if the registry is a part of another chart.
const AnnotationSubchart = "nsregistry.fission.io/subchart"

// Workloads are Deployments and pods. A pod that has ended or is being deleted is left out.
type Workloads struct {
	Deployments []Deployment
	Pods        []corev1.Pod
}

// ReadComponents returns all that runs in Fission's namespace.
func ReadComponents(ctx context.Context, client kubernetes.Interface, namespace string) (Workloads, error) {
	var w Workloads
	err := w.read(ctx, client, namespace, "")
	return w, err
}

// ReadFunctions returns the function and builder workloads of every namespace.
func ReadFunctions(ctx context.Context, client kubernetes.Interface) (Workloads, error) {
	var w Workloads
	for _, selector := range []string{fission.LabelExecutorType, fission.LabelOwner + "=" + fission.BuilderOwner} {
		if err := w.read(ctx, client, metav1.NamespaceAll, selector); err != nil {
			return Workloads{}, err
		}
	}
	return w, nil
}

func (w *Workloads) read(ctx context.Context, client kubernetes.Interface, namespace, selector string) error {
	deployments, err := client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{
		LabelSelector: selector, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return err
	}
	for i := range deployments.Items {
		w.Deployments = append(w.Deployments, Deployment{&deployments.Items[i]})
	}
	w.Pods = append(w.Pods, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })...)
	return nil
}

// RunningAs returns the first Deployment whose pods run as a ServiceAccount.
func (w Workloads) RunningAs(account string) (Deployment, bool) {
	return w.find(func(d Deployment) bool { return d.Spec.Template.Spec.ServiceAccountName == account })
}

// Executor returns the executor's Deployment, whose variables show the values of Fission's chart.
func (w Workloads) Executor() (Deployment, bool) {
	return w.RunningAs(fission.Account(fission.Executor))
}

// DeploymentOf returns the Deployment that would replace a pod. A specialized pod has none.
func (w Workloads) DeploymentOf(pod corev1.Pod) (Deployment, bool) {
	return w.find(func(d Deployment) bool {
		if d.Namespace != pod.Namespace || len(d.Spec.Selector.MatchLabels) == 0 {
			return false
		}
		for key, value := range d.Spec.Selector.MatchLabels {
			if pod.Labels[key] != value {
				return false
			}
		}
		return true
	})
}

func (w Workloads) find(matches func(Deployment) bool) (Deployment, bool) {
	if i := slices.IndexFunc(w.Deployments, matches); i >= 0 {
		return w.Deployments[i], true
	}
	return Deployment{}, false
}

// Deployment is one of Fission's, or one that Fission has made.
type Deployment struct{ *appsv1.Deployment }

func (d Deployment) String() string { return d.Namespace + "/" + d.Name }

// Updating reports whether it may still have pods of an earlier template.
func (d Deployment) Updating() bool {
	return d.Status.ObservedGeneration < d.Generation || d.Status.UpdatedReplicas < d.Status.Replicas
}

// RolledOut reports whether all of its pods come from its present template, and are available.
func (d Deployment) RolledOut() bool {
	return !d.Updating() && d.Status.AvailableReplicas >= ptr.Deref(d.Spec.Replicas, 1)
}

func (d Deployment) container() corev1.Container {
	return d.Spec.Template.Spec.Containers[inject.ComponentContainer(&d.Spec.Template)]
}

// Version prefers the image's tag, since an image can be newer than its chart.
// Only the executor's Deployment tells [fission.Next] from the release before it.
func (d Deployment) Version() (fission.Version, bool) {
	if d.Env(fission.EnvOfNext).Name != "" && d.ChartVersion() != "" {
		return fission.Next, true
	}
	if tagged, ok := fission.ParseVersion(tagOf(d.container().Image)); ok {
		return tagged, true
	}
	return fission.ParseVersion(d.ChartVersion())
}

// ChartVersion is empty unless Fission's chart made the Deployment.
func (d Deployment) ChartVersion() string {
	if version, isFissions := strings.CutPrefix(d.Labels["chart"], fission.Chart+"-"); isFissions {
		return version
	}
	return ""
}

// Env returns a variable of the component's container, or the zero value.
func (d Deployment) Env(name string) (found corev1.EnvVar) {
	for _, variable := range d.container().Env {
		if variable.Name == name {
			found = variable
		}
	}
	return found
}

// Enabled reports whether a variable is true.
func (d Deployment) Enabled(variable string) bool {
	on, _ := strconv.ParseBool(d.Env(variable).Value) // Fission takes anything else as off.
	return on
}

// Signs reports whether Fission's internalAuth is on.
func (d Deployment) Signs() bool { return d.Env(fission.EnvMaster).Name != "" }

// Tenancy returns the mode of Fission's own tenancy.
func (d Deployment) Tenancy() fission.Tenancy {
	// Injection sets this variable too, so only Fission's own value counts.
	if mode, _ := inject.ModeOf(&d.Spec.Template.Spec); mode == inject.Sidecar {
		return fission.StaticTenancy
	}
	return cmp.Or(fission.Tenancy(d.Env(fission.EnvTenancyMode).Value), fission.StaticTenancy)
}

// DefaultNamespace returns the value of that name in Fission's chart.
func (d Deployment) DefaultNamespace() string {
	return cmp.Or(d.Env(fission.EnvDefaultNamespace).Value, config.DefaultTenant)
}

// AdditionalNamespaces returns additionalFissionNamespaces of Fission's chart.
func (d Deployment) AdditionalNamespaces() []string {
	return slices.DeleteFunc(strings.Split(d.Env(fission.EnvNamespaces).Value, ","), func(name string) bool {
		return name == "" || name == d.DefaultNamespace() || name == rules.AllTenants
	})
}

// PodNamespaces returns the functionNamespace and the builderNamespace, as far as they are set.
func (d Deployment) PodNamespaces() []string {
	both := []string{d.Env(fission.EnvFunctionNamespace).Value, d.Env(fission.EnvBuilderNamespace).Value}
	return slices.DeleteFunc(both, func(name string) bool { return name == "" || name == config.DefaultTenant })
}

// Namespaces returns those in which Fission works without the registry, and without FissionTenants.
func (d Deployment) Namespaces() []string {
	return slices.Concat([]string{d.DefaultNamespace()}, d.AdditionalNamespaces(), d.PodNamespaces())
}

func tagOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}
