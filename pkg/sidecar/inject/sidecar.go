package inject

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
)

const (
	sidecarName = "nsregistry"
	// sidecarBinary is where hack/image.sh puts it.
	sidecarBinary = "/usr/local/bin/nsregistry"
	sidecarVolume = "nsregistry-sidecar"
	sidecarDir    = "/var/run/nsregistry-sidecar"
	kubeconfig    = sidecarDir + "/kubeconfig"
	accountDir    = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// sidecarAdditions points the component's container at a sidecar.
func (s Settings) sidecarAdditions(component string, container *corev1.Container) (additions, error) {
	env := rules.Env(component, container.Env)
	if err := checkExtended(env, container.Env); err != nil {
		return additions{}, err
	}
	sidecar := s.sidecarContainer(component, container)
	add := additions{
		env:    append(env, corev1.EnvVar{Name: clientcmd.RecommendedConfigPathEnvVar, Value: kubeconfig}),
		mounts: []corev1.VolumeMount{{Name: sidecarVolume, MountPath: sidecarDir, ReadOnly: true}},
		volumes: []corev1.Volume{{Name: sidecarVolume, VolumeSource: corev1.VolumeSource{
			EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
		}}},
	}
	// storagesvc's sidecar never subscribes.
	if component != fission.StorageService {
		credentials := s.credentials()
		sidecar.Env = append(sidecar.Env, credentials.env...)
		sidecar.VolumeMounts = append(sidecar.VolumeMounts, credentials.mounts...)
		add.volumes = append(add.volumes, credentials.volumes...)
	}
	add.sidecars = []corev1.Container{sidecar}
	for _, name := range s.PullSecrets {
		add.pullSecrets = append(add.pullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return add, nil
}

// checkExtended refuses to replace a list of namespaces that only the kubelet can read.
func checkExtended(want, have []corev1.EnvVar) error {
	const name = "FISSION_RESOURCE_NAMESPACES"
	if slices.ContainsFunc(want, func(v corev1.EnvVar) bool { return v.Name == name }) &&
		slices.ContainsFunc(have, func(v corev1.EnvVar) bool { return v.Name == name && v.ValueFrom != nil }) {
		return fmt.Errorf("%s has valueFrom, so it cannot be extended: give it a value", name)
	}
	return nil
}

func (s Settings) sidecarContainer(component string, beside *corev1.Container) corev1.Container {
	writeKubeconfig := "--write-kubeconfig=" + kubeconfig
	sidecar := corev1.Container{
		Name:            sidecarName,
		Image:           s.Image,
		ImagePullPolicy: s.PullPolicy,
		Args:            []string{"sidecar", "--component=" + component, writeKubeconfig},
		// This makes an init container a sidecar: it starts before the component, and stops after it.
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		// A component that finds no kubeconfig would silently talk to the API server instead.
		// After a restart, the probe keeps the pod unready until its caches are current. That
		// may have to wait for the registry, which another restart would not hasten.
		StartupProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{sidecarBinary, "sidecar", "--probe", writeKubeconfig}}},
			PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 3600,
		},
		Env: []corev1.EnvVar{{Name: proxy.EnvPodName, ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"},
		}}},
		VolumeMounts:             []corev1.VolumeMount{{Name: sidecarVolume, MountPath: sidecarDir}},
		Resources:                s.Resources,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if i := slices.IndexFunc(beside.Ports, func(p corev1.ContainerPort) bool { return p.Name == "http" }); i >= 0 && component == fission.Router {
		sidecar.Args = append(sidecar.Args, fmt.Sprintf("--router-port=%d", beside.Ports[i].ContainerPort))
	}
	// Only their owner can read the sidecar's files, so both run as one user.
	if theirs := beside.SecurityContext; theirs != nil {
		ours := sidecar.SecurityContext
		ours.RunAsUser, ours.RunAsGroup, ours.RunAsNonRoot = theirs.RunAsUser, theirs.RunAsGroup, theirs.RunAsNonRoot
	}
	// A pod without automountServiceAccountToken has a mount of its own.
	if i := slices.IndexFunc(beside.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == accountDir }); i >= 0 {
		sidecar.VolumeMounts = append(sidecar.VolumeMounts, beside.VolumeMounts[i])
	}
	return sidecar
}
