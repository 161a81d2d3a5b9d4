package deployed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// Following returns the pods that get their tenants from an install of the registry.
func (w Workloads) Following(install config.Install) []corev1.Pod {
	return w.podsWhere(func(pod corev1.Pod) bool { return inject.Follows(&pod.Spec, install) })
}

// OldSidecars returns the pods whose sidecar is not of the version that the registry
// now injects. A repository does not count, since a webhook may have moved it to a mirror.
func (w Workloads) OldSidecars(injected string) []corev1.Pod {
	_, digest, pinned := strings.Cut(injected, "@")
	return w.podsWhere(func(pod corev1.Pod) bool {
		image := inject.SidecarImage(&pod.Spec)
		switch {
		case image == "" || injected == "":
			return false
		case pinned:
			return !strings.HasSuffix(image, "@"+digest)
		default:
			return tagOf(image) != tagOf(injected)
		}
	})
}

func (w Workloads) podsWhere(matches func(corev1.Pod) bool) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(pod corev1.Pod) bool { return !matches(pod) })
}

// Names returns the names of pods.
func Names(pods []corev1.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Name
	}
	return names
}

// QualifiedNames returns them as NAMESPACE/NAME.
func QualifiedNames(pods []corev1.Pod) []string {
	names := Names(pods)
	for i, pod := range pods {
		names[i] = pod.Namespace + "/" + pod.Name
	}
	return names
}

// ReplaceCommands returns the commands that replace pods, each for one namespace.
func (w Workloads) ReplaceCommands(pods []corev1.Pod) []string {
	arguments := map[string][]string{}
	for _, pod := range pods {
		command, argument := fmt.Sprintf("kubectl -n %s delete pod", pod.Namespace), pod.Name
		if deployment, found := w.DeploymentOf(pod); found {
			command, argument = fmt.Sprintf("kubectl -n %s rollout restart", pod.Namespace), "deployment/"+deployment.Name
		}
		arguments[command] = append(arguments[command], argument)
	}
	var commands []string
	for _, command := range slices.Sorted(maps.Keys(arguments)) {
		slices.Sort(arguments[command])
		commands = append(commands, command+" "+strings.Join(slices.Compact(arguments[command]), " "))
	}
	return commands
}
