//go:build fission

package fission_test

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const sidecarName = "nsregistry"

// podsOf leaves out the pods that have ended or are being deleted.
func podsOf(t rig.T, namespace, selector string) []corev1.Pod {
	t.Helper()
	list, err := plane.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	rig.Must(t, err)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded
	})
}

// componentPods takes the name that Fission's chart gives the component, such as "router".
func componentPods(t rig.T, component string) []corev1.Pod {
	t.Helper()
	return podsOf(t, fissionNamespace, "svc="+component)
}

func containerStatuses(pod corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func containerStatus(pod corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range containerStatuses(pod) {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func awaitReadyPods(t rig.T, namespace string) {
	t.Helper()
	rig.Await(t, "the pods in "+namespace+" to be ready", func() error {
		for _, pod := range podsOf(t, namespace, "") {
			if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			}) {
				return fmt.Errorf("%s is not", pod.Name)
			}
		}
		return nil
	})
}

// kill sends SIGKILL to the container of that name in each pod, through a pod on its node.
func kill(t rig.T, container string, pods ...corev1.Pod) {
	t.Helper()
	idsByNode := map[string][]string{}
	for _, pod := range pods {
		_, id, found := strings.Cut(containerStatus(pod, container).ContainerID, "://")
		if !found {
			t.Fatalf("%s runs no container %s", pod.Name, container)
		}
		idsByNode[pod.Spec.NodeName] = append(idsByNode[pod.Spec.NodeName], id)
	}
	for node, ids := range idsByNode {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "kill-"},
			Spec: corev1.PodSpec{
				NodeName: node, HostPID: true, RestartPolicy: corev1.RestartPolicyNever,
				SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(0))},
				Containers:      []corev1.Container{{Name: "kill", Image: "fission-test:" + *version, Command: []string{"/kill"}, Args: ids}},
			},
		}
		_, err := plane.Client.CoreV1().Pods(testNamespace).Create(t.Context(), pod, metav1.CreateOptions{})
		rig.Must(t, err)
	}
}

// restartContainer kills the container of that name in each pod, and waits until it runs again, ready or not.
func restartContainer(t rig.T, container string, pods ...corev1.Pod) {
	t.Helper()
	kill(t, container, pods...)
	for _, old := range pods {
		rig.Await(t, fmt.Sprintf("%s in %s to restart", container, old.Name), func() error {
			pod, err := plane.Client.CoreV1().Pods(old.Namespace).Get(t.Context(), old.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if status := containerStatus(*pod, container); status.RestartCount == containerStatus(old, container).RestartCount || status.State.Running == nil {
				return fmt.Errorf("it has restarted %d times, and its state is %s", status.RestartCount, &status.State)
			}
			return nil
		})
	}
}
