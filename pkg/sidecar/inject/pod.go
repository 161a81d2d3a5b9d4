package inject

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const (
	registryPort      = "9090"
	tokenAudience     = "nsregistry"
	credentialsVolume = "nsregistry"
	credentialsDir    = "/var/run/nsregistry"
	// stopDelay is in seconds.
	stopDelay = 5
)

// ModeOf reports how a pod follows the registry, if it does.
func ModeOf(pod *corev1.PodSpec) (Mode, bool) {
	if slices.ContainsFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == sidecarName }) {
		return Sidecar, true
	}
	for _, container := range pod.Containers {
		if slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == dial.EnvAddress }) {
			return Embedded, true
		}
	}
	return "", false
}

// SidecarImage is empty for a pod that has no sidecar.
func SidecarImage(pod *corev1.PodSpec) string {
	if i := slices.IndexFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == sidecarName }); i >= 0 {
		return pod.InitContainers[i].Image
	}
	return ""
}

// Follows reports whether a pod was given the address of an install.
func Follows(pod *corev1.PodSpec, install config.Install) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.Contains(c.Env, addressOf(install))
	})
}

func addressOf(install config.Install) corev1.EnvVar {
	return corev1.EnvVar{Name: dial.EnvAddress, Value: net.JoinHostPort(install.Name+"."+install.Namespace+".svc", registryPort)}
}

// additions are what a pod gets. Env and mounts go to the component's container.
type additions struct {
	env         []corev1.EnvVar
	mounts      []corev1.VolumeMount
	volumes     []corev1.Volume
	sidecars    []corev1.Container
	pullSecrets []corev1.LocalObjectReference
}

// Patch returns the change that a pod needs at admission. It is empty if the pod
// is no component's, or has all that it needs.
//
// The API server asks again if a later webhook changes the pod. A sidecar that is
// already there is therefore only completed: replacing it would undo that
// webhook's work, such as moving its image to a mirror.
func (s Settings) Patch(pod *corev1.PodTemplateSpec) (Patch, error) {
	return s.patch(pod, completeSidecar)
}

// sidecarUpdate changes the sidecar that a pod already has at path.
type sidecarUpdate func(p *patcher, path string, have, want corev1.Container)

func (s Settings) patch(pod *corev1.PodTemplateSpec, update sidecarUpdate) (Patch, error) {
	spec := &pod.Spec
	component := s.Components[cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)]
	if component == "" {
		return nil, nil
	}
	if len(spec.Containers) == 0 {
		return nil, errors.New("it has no container")
	}
	index := ComponentContainer(pod)
	container := &spec.Containers[index]

	var add additions
	switch present, _ := ModeOf(spec); {
	// In storagesvc the sidecar only widens one list, which works with any Fission.
	case s.Mode == Sidecar || component == fission.StorageService:
		var err error
		if add, err = s.sidecarAdditions(component, container); err != nil {
			return nil, err
		}
	case present == Sidecar:
		return nil, errors.New("it has the sidecar, and the mode is embedded: start from the manifest as Fission's chart renders it")
	default:
		add = s.credentials()
	}
	if component == fission.Executor {
		add.env = append(add.env, withoutOwnerReferences(container.Env)...)
	}

	var p patcher
	setEnvAndMounts(&p, fmt.Sprintf("/spec/containers/%d", index), *container, add.env, add.mounts)
	if len(add.sidecars) > 0 && (component == fission.Router || component == fission.StorageService) && container.Lifecycle == nil {
		// These close their port at once, while kube-proxy may still send them calls, and their callers do not retry.
		preStop := &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: stopDelay}}
		record(&p, "add", fmt.Sprintf("/spec/containers/%d/lifecycle", index), corev1.Lifecycle{PreStop: preStop})
	}
	upsert(&p, "/spec/volumes", spec.Volumes, func(v corev1.Volume) string { return v.Name }, add.volumes...)
	for _, sidecar := range add.sidecars {
		if i := slices.IndexFunc(spec.InitContainers, func(c corev1.Container) bool { return c.Name == sidecar.Name }); i >= 0 {
			update(&p, fmt.Sprintf("/spec/initContainers/%d", i), spec.InitContainers[i], sidecar)
		} else {
			upsert(&p, "/spec/initContainers", spec.InitContainers, func(c corev1.Container) string { return c.Name }, sidecar)
		}
	}
	upsert(&p, "/spec/imagePullSecrets", spec.ImagePullSecrets, func(r corev1.LocalObjectReference) string { return r.Name }, add.pullSecrets...)
	return p.patch, p.err
}

func setEnvAndMounts(p *patcher, path string, have corev1.Container, env []corev1.EnvVar, mounts []corev1.VolumeMount) {
	upsert(p, path+"/env", have.Env, func(v corev1.EnvVar) string { return v.Name }, env...)
	upsert(p, path+"/volumeMounts", have.VolumeMounts, func(m corev1.VolumeMount) string { return m.MountPath }, mounts...)
}

// replaceSidecar gives a manifest that was injected before the current settings.
func replaceSidecar(p *patcher, path string, have, want corev1.Container) {
	if !equality.Semantic.DeepEqual(have, want) {
		record(p, "replace", path, want)
	}
}

// completeSidecar restores what the sidecar cannot work without: its variables,
// its mounts, and the user that it shares with the component.
func completeSidecar(p *patcher, path string, have, want corev1.Container) {
	setEnvAndMounts(p, path, have, want.Env, want.VolumeMounts)
	switch user := want.SecurityContext.RunAsUser; {
	case user == nil:
	case have.SecurityContext == nil:
		record(p, "add", path+"/securityContext", want.SecurityContext)
	case !equality.Semantic.DeepEqual(have.SecurityContext.RunAsUser, user):
		record(p, "add", path+"/securityContext/runAsUser", user)
	}
}

// withoutOwnerReferences sets a variable that Fission's chart drops along with
// serviceAccountCheck. The garbage collector would otherwise delete each
// Deployment in the function namespace, whose owner is in another.
func withoutOwnerReferences(env []corev1.EnvVar) []corev1.EnvVar {
	const disable = "DISABLE_OWNER_REFERENCES"
	elsewhere := slices.ContainsFunc(env, func(v corev1.EnvVar) bool {
		return v.Name == "FISSION_FUNCTION_NAMESPACE" && v.Value != "" && v.Value != corev1.NamespaceDefault
	})
	if !elsewhere || slices.ContainsFunc(env, func(v corev1.EnvVar) bool { return v.Name == disable }) {
		return nil
	}
	return []corev1.EnvVar{{Name: disable, Value: "true"}}
}

// credentials are what a container needs to call the registry.
func (s Settings) credentials() additions {
	caObject := corev1.LocalObjectReference{Name: s.Install.Name + "-ca"}
	// cert-manager's Secret also holds a key, which the pod has no use for.
	onlyCA := []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}}
	ca := corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: caObject, Items: onlyCA}}
	if s.CAKind == CAInSecret {
		ca = corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: caObject, Items: onlyCA}}
	}
	token := corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: tokenAudience, Path: "token"}}

	return additions{
		env: []corev1.EnvVar{
			addressOf(s.Install),
			{Name: dial.EnvCAFile, Value: credentialsDir + "/ca.crt"},
			{Name: dial.EnvTokenFile, Value: credentialsDir + "/token"},
		},
		mounts: []corev1.VolumeMount{{Name: credentialsVolume, MountPath: credentialsDir, ReadOnly: true}},
		volumes: []corev1.Volume{{Name: credentialsVolume, VolumeSource: corev1.VolumeSource{
			Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{token, ca}},
		}}},
	}
}
