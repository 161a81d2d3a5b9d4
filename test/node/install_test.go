//go:build node

package node_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// install is a release of the chart's package, which shares its namespace with Fission.
type install struct {
	name, namespace string
	// label selects a tenant when its value is "true".
	label, condition string
}

// helmUpgrade installs or upgrades, and waits until only the new pods run. It keeps earlier values.
func (in *install) helmUpgrade(t rig.T, values string) {
	t.Helper()
	file, err := plane.Group.WriteFile("values.yaml", []byte(values))
	rig.Must(t, err)
	chart := filepath.Join(*dist, "nsregistry-"+strings.TrimPrefix(*version, "v")+".tgz")
	mustRun(t, rig.Tool(t, "helm"), "upgrade", in.name, chart, "--install", "--reset-then-reuse-values",
		"--namespace", in.namespace, "--create-namespace", "--values", file)
	in.awaitRollout(t, in.name)
}

// deploy runs components whose command is given as a YAML list, and waits until they are ready.
func (in *install) deploy(t rig.T, command string, components ...string) {
	t.Helper()
	for _, component := range components {
		apply(t, in.namespace, "component.yaml", "$COMPONENT", component, "$COMMAND", command)
	}
	for _, component := range components {
		in.awaitRollout(t, component)
	}
}

func (in *install) awaitRollout(t rig.T, name string) {
	t.Helper()
	rig.Await(t, "the rollout of "+name, func() error {
		deployment, err := plane.Client.AppsV1().Deployments(in.namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		want, status := *deployment.Spec.Replicas, deployment.Status
		if status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas != want || status.AvailableReplicas != want || status.Replicas != want {
			return fmt.Errorf("of %d pods, %d are updated and %d available", status.Replicas, status.UpdatedReplicas, status.AvailableReplicas)
		}
		// The status leaves out pods that are still terminating.
		if pods := in.pods(t, name); len(pods) != int(want) {
			return fmt.Errorf("it has %d pods", len(pods))
		}
		return nil
	})
}

func (in *install) pods(t rig.T, deployment string) []corev1.Pod {
	t.Helper()
	selector := "svc=" + deployment
	if deployment == in.name {
		selector = "app.kubernetes.io/instance=" + in.name
	}
	pods, err := plane.Client.CoreV1().Pods(in.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	rig.Must(t, err)
	return pods.Items
}

// get asks a test program in a pod, through the API server.
func get(ctx context.Context, pod corev1.Pod, path string) ([]byte, error) {
	return plane.Client.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, "8888", path, nil).DoRaw(ctx)
}

// seenBy returns the objects in a stand-in's informer, each as namespace/name.
func (in *install) seenBy(t rig.T, component string) []string {
	t.Helper()
	page, err := get(t.Context(), in.pods(t, component)[0], "/objects")
	rig.Must(t, err)
	return strings.Fields(string(page))
}

// createWithFunction creates a namespace that is no tenant yet, with a Function and an
// Environment of one name, and returns that as namespace/name.
func createWithFunction(t rig.T, namespace string) string {
	t.Helper()
	rig.Must(t, plane.EnsureNamespace(t.Context(), namespace))
	client, err := dynamic.NewForConfig(plane.Config)
	rig.Must(t, err)
	for _, kind := range []string{"Function", "Environment"} {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(cluster.FissionResource(kind).GroupVersion().WithKind(kind))
		object.SetName("hello")
		_, err = client.Resource(cluster.FissionResource(kind)).Namespace(namespace).Create(t.Context(), object, metav1.CreateOptions{})
		rig.Must(t, err)
	}
	return namespace + "/hello"
}

// onboard labels a namespace, and waits until it is active.
func (in *install) onboard(t rig.T, namespace string) {
	t.Helper()
	mustRun(t, rig.Tool(t, "kubectl"), "label", "namespace", namespace, in.label+"=true")
	in.awaitCondition(t, namespace, corev1.ConditionTrue)
}

// offboard drops the label, and waits until the registry is done with the namespace.
func (in *install) offboard(t rig.T, namespace string) {
	t.Helper()
	mustRun(t, rig.Tool(t, "kubectl"), "label", "namespace", namespace, in.label+"-")
	in.awaitCondition(t, namespace, "")
}

// awaitCondition takes an empty status for no condition.
func (in *install) awaitCondition(t rig.T, name string, want corev1.ConditionStatus) {
	t.Helper()
	rig.Await(t, fmt.Sprintf("%s to be %q on %s", in.condition, want, name), func() error {
		namespace, err := plane.Client.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var condition corev1.NamespaceCondition
		conditions := namespace.Status.Conditions
		if i := slices.IndexFunc(conditions, func(c corev1.NamespaceCondition) bool { return string(c.Type) == in.condition }); i >= 0 {
			condition = conditions[i]
		}
		if condition.Status != want {
			return fmt.Errorf("it is %q: %s", condition.Status, condition.Message)
		}
		return nil
	})
}

// restarts counts how often the containers of some pods have restarted.
func restarts(pods ...corev1.Pod) (count int32) {
	for _, pod := range pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			count += status.RestartCount
		}
	}
	return count
}
