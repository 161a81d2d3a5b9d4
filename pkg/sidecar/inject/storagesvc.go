package inject

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// AnnotationListsAllPackages says, with "true", that a pod of storagesvc was built to list the Packages of all namespaces.
const AnnotationListsAllPackages = "nsregistry.fission.io/lists-all-packages"

// UsesSidecar reports whether a pod has the sidecar, and its component is pointed at it.
func UsesSidecar(pod *corev1.Pod) bool {
	mode, _ := ModeOf(&pod.Spec)
	return mode == Sidecar && slices.ContainsFunc(componentEnv(pod), func(v corev1.EnvVar) bool { return v.Name == clientcmd.RecommendedConfigPathEnvVar })
}

// DeletesArchives reports whether a pod of storagesvc prunes without seeing the tenants' Packages.
func DeletesArchives(pod *corev1.Pod) bool {
	prunes := true
	for _, variable := range componentEnv(pod) {
		if variable.Name == "PRUNE_ENABLED" {
			enabled, err := strconv.ParseBool(variable.Value)
			prunes = enabled || err != nil // As in Fission.
		}
	}
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return prunes && !ended && !UsesSidecar(pod) && pod.Annotations[AnnotationListsAllPackages] != "true"
}

func componentEnv(pod *corev1.Pod) []corev1.EnvVar {
	return pod.Spec.Containers[ComponentContainer(&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})].Env
}
