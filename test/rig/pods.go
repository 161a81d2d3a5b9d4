package rig

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddRunningPod creates a pod with the status that a kubelet would give it. Nothing runs.
func (in *Install) AddRunningPod(namespace, name string, labels Labels, ready corev1.ConditionStatus) error {
	pods := in.Cluster.Client.CoreV1().Pods(namespace)
	pod, err := pods.Create(in.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	_, err = pods.UpdateStatus(in.t.Context(), pod, metav1.UpdateOptions{})
	return err
}
