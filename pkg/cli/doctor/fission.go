package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// version is the minor number of a Fission 1.x. Zero means unknown.
type version int

const (
	oldestVersion version = 22
	newestVersion version = 27
	// internalAuthVersion also moved /fission-function/ off the router's public port.
	internalAuthVersion version = 23
	tenantKeysVersion   version = 27
)

func (v version) String() string { return fmt.Sprintf("1.%d", v) }

var versionPattern = regexp.MustCompile(`^v?1\.(\d{2})(\.|$)`)

func parseVersion(text string) (version, bool) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	minor, _ := strconv.Atoi(match[1]) // It is two digits.
	return version(minor), true
}

// fission is what runs in Fission's namespace.
type fission struct {
	deployments []appsv1.Deployment
	pods        []corev1.Pod
}

func readFission(ctx context.Context, client kubernetes.Interface, namespace string) (fission, error) {
	deployments, err := client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fission{}, err
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return fission{}, err
	}
	return fission{deployments.Items, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })}, nil
}

// workload is the Deployment of one component.
type workload struct{ *appsv1.Deployment }

func (f fission) runningAs(account string) (workload, bool) {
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
func (w workload) version() (version, bool) {
	image, _, _ := strings.Cut(w.container().Image, "@")
	if tagged, ok := parseVersion(image[strings.LastIndex(image, ":")+1:]); ok {
		return tagged, true
	}
	chart, isFissions := strings.CutPrefix(w.Labels["chart"], "fission-all-")
	if !isFissions {
		return 0, false
	}
	return parseVersion(chart)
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
