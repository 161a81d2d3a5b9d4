package inject

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const (
	// fissionBinary is the one program that all of Fission's components run.
	fissionBinary = "fission-bundle"
	// defaultContainerAnnotation names the container that kubectl treats as a pod's main one.
	defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"
)

// ComponentContainer returns the index of the component's container in a pod that
// has at least one. Its position says nothing, since a service mesh may put its
// proxy first, and the annotation may then name that proxy.
func ComponentContainer(pod *corev1.PodTemplateSpec) int {
	containers, submitted := pod.Spec.Containers, submittedContainers(pod)
	for _, matches := range []func(corev1.Container) bool{
		runsFission,
		func(c corev1.Container) bool { return c.Name == pod.Annotations[defaultContainerAnnotation] },
		func(corev1.Container) bool { return true },
	} {
		index := slices.IndexFunc(containers, func(c corev1.Container) bool {
			return matches(c) && (len(submitted) == 0 || submitted[c.Name])
		})
		if index >= 0 {
			return index
		}
	}
	return 0
}

// runsFission also looks at the arguments, where a webhook that wraps the command moves it.
func runsFission(c corev1.Container) bool {
	return slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(word string) bool { return path.Base(word) == fissionBinary })
}

// submittedContainers returns the names of the containers that the pod had before
// any webhook saw it. The API server lists those in managedFields before it calls
// the webhooks. The result is empty for a manifest, which has no managedFields.
func submittedContainers(pod *corev1.PodTemplateSpec) map[string]bool {
	submitted := map[string]bool{}
	for _, entry := range pod.ManagedFields {
		var fields struct {
			Spec struct {
				Containers map[string]json.RawMessage `json:"f:containers"`
			} `json:"f:spec"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &fields) != nil {
			continue
		}
		for _, c := range pod.Spec.Containers {
			if _, listed := fields.Spec.Containers[fmt.Sprintf(`k:{"name":%q}`, c.Name)]; listed {
				submitted[c.Name] = true
			}
		}
	}
	return submitted
}
