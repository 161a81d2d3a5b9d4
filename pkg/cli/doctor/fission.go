package doctor

import (
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// installedFission is what runs in Fission's namespace.
type installedFission struct {
	deployments []appsv1.Deployment
	pods        []corev1.Pod
}

func readFission(ctx context.Context, client kubernetes.Interface, namespace string) (installedFission, error) {
	deployments, err := client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return installedFission{}, err
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return installedFission{}, err
	}
	return installedFission{deployments.Items, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })}, nil
}

// workload is the Deployment of one component.
type workload struct{ *appsv1.Deployment }

func (f installedFission) runningAs(account string) (workload, bool) {
	for i, deployment := range f.deployments {
		if deployment.Spec.Template.Spec.ServiceAccountName == account {
			return workload{&f.deployments[i]}, true
		}
	}
	return workload{}, false
}

func (w workload) container() corev1.Container {
	return w.Spec.Template.Spec.Containers[inject.ComponentContainer(&w.Spec.Template)]
}

// version prefers the image's tag, since an image can be newer than its chart.
func (w workload) version() (fission.Version, bool) {
	image, _, _ := strings.Cut(w.container().Image, "@")
	if tagged, ok := fission.ParseVersion(image[strings.LastIndex(image, ":")+1:]); ok {
		return tagged, true
	}
	chart, isFissions := strings.CutPrefix(w.Labels["chart"], "fission-all-")
	if !isFissions {
		return 0, false
	}
	return fission.ParseVersion(chart)
}

func (w workload) env(name string) (found corev1.EnvVar) {
	for _, variable := range w.container().Env {
		if variable.Name == name {
			found = variable
		}
	}
	return found
}

func (w workload) enabled(variable string) bool {
	on, _ := strconv.ParseBool(w.env(variable).Value) // Fission takes anything else as off.
	return on
}
