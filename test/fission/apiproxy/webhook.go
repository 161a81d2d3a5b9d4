package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	sidecarName    = "nsregistry"
	secretName     = "apiproxy"
	kubeconfigFlag = "--kubeconfig=" + secretDir + "/kubeconfig"
)

func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var pod corev1.Pod
	if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
		http.Error(w, "this is no review of a pod", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if redirectSidecar(&pod.Spec) {
		spec, err := json.Marshal(pod.Spec)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		review.Response.Patch = fmt.Appendf(nil, `[{"op": "replace", "path": "/spec", "value": %s}]`, spec)
	}
	review.Request = nil
	_ = json.NewEncoder(w).Encode(review)
}

// redirectSidecar gives the sidecar a kubeconfig that names this proxy, and reports whether it changed the pod.
func redirectSidecar(pod *corev1.PodSpec) bool {
	i := slices.IndexFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == sidecarName })
	if i < 0 || slices.Contains(pod.InitContainers[i].Args, kubeconfigFlag) {
		return false
	}
	sidecar := &pod.InitContainers[i]
	sidecar.Args = append(sidecar.Args, kubeconfigFlag)
	sidecar.VolumeMounts = append(sidecar.VolumeMounts, corev1.VolumeMount{Name: secretName, MountPath: secretDir, ReadOnly: true})
	// The volume is there already if the registry's webhook ran again and replaced the container.
	if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == secretName }) {
		source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secretName}}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: secretName, VolumeSource: source})
	}
	return true
}
