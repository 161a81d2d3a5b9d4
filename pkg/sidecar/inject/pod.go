package inject

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/fission"
)

const (
	// accountPrefix starts the name of each ServiceAccount in Fission's chart.
	accountPrefix = "fission-"
	// defaultContainerAnnotation is how a service mesh says which container is not its proxy.
	defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

	registryPort      = "9090"
	tokenAudience     = "nsregistry"
	credentialsVolume = "nsregistry"
	credentialsDir    = "/var/run/nsregistry"
)

var stockComponents = []string{
	"buildermgr", "canaryconfig", "executor", "kafka", "keda", "kubewatcher", "router", fission.StorageService, "timer",
}

// StockComponent returns the component that runs as a ServiceAccount in Fission's chart.
func StockComponent(account string) (string, bool) {
	name, found := strings.CutPrefix(account, accountPrefix)
	return name, found && slices.Contains(stockComponents, name)
}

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

// additions are what a pod gets. Env and mounts go to the component's container.
type additions struct {
	env         []corev1.EnvVar
	mounts      []corev1.VolumeMount
	volumes     []corev1.Volume
	sidecars    []corev1.Container
	pullSecrets []corev1.LocalObjectReference
}

// Patch returns the change that a pod or a pod template needs. It is empty for
// one that is no component's, or that has had it.
func (s Settings) Patch(pod *corev1.PodTemplateSpec) (Patch, error) {
	spec := &pod.Spec
	component := s.Components[cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)]
	if component == "" {
		return nil, nil
	}
	if len(spec.Containers) == 0 {
		return nil, errors.New("it has no container")
	}
	index := max(0, slices.IndexFunc(spec.Containers, func(c corev1.Container) bool {
		return c.Name == pod.Annotations[defaultContainerAnnotation]
	}))
	container := &spec.Containers[index]

	var add additions
	switch present, _ := ModeOf(spec); {
	case s.Mode == Sidecar:
		var err error
		if add, err = s.sidecarAdditions(component, container); err != nil {
			return nil, err
		}
	case present == Sidecar:
		return nil, errors.New("it has the sidecar, and the mode is embedded: start from the manifest as Fission's chart renders it")
	case component != fission.StorageService:
		add = s.credentials()
	}
	if component == "executor" {
		add.env = append(add.env, withoutOwnerReferences(container.Env)...)
	}

	var p patcher
	path := fmt.Sprintf("/spec/containers/%d", index)
	upsert(&p, path+"/env", container.Env, func(v corev1.EnvVar) string { return v.Name }, add.env...)
	upsert(&p, path+"/volumeMounts", container.VolumeMounts, func(m corev1.VolumeMount) string { return m.MountPath }, add.mounts...)
	upsert(&p, "/spec/volumes", spec.Volumes, func(v corev1.Volume) string { return v.Name }, add.volumes...)
	upsert(&p, "/spec/initContainers", spec.InitContainers, func(c corev1.Container) string { return c.Name }, add.sidecars...)
	upsert(&p, "/spec/imagePullSecrets", spec.ImagePullSecrets, func(r corev1.LocalObjectReference) string { return r.Name }, add.pullSecrets...)
	return p.patch, p.err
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
			{Name: dial.EnvAddress, Value: net.JoinHostPort(s.Install.Name+"."+s.Install.Namespace+".svc", registryPort)},
			{Name: dial.EnvCAFile, Value: credentialsDir + "/ca.crt"},
			{Name: dial.EnvTokenFile, Value: credentialsDir + "/token"},
		},
		mounts: []corev1.VolumeMount{{Name: credentialsVolume, MountPath: credentialsDir, ReadOnly: true}},
		volumes: []corev1.Volume{{Name: credentialsVolume, VolumeSource: corev1.VolumeSource{
			Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{token, ca}},
		}}},
	}
}
