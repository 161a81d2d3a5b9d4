package doctor

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// checkPods finds the pods that were made before the webhook, or for another mode.
func (in *inspection) checkPods() {
	wanted := inject.Mode(in.flag("inject-mode"))
	components := map[string]string{}
	for _, component := range in.Components {
		components[component.ServiceAccount] = component.Name
	}
	for entry := range strings.SplitSeq(in.flag("inject-components"), ",") {
		if name, account, ok := strings.Cut(entry, "="); ok {
			components[account] = name
		}
	}
	for _, pod := range in.fission.pods {
		name, isComponent := components[pod.Spec.ServiceAccountName]
		mode, injected := inject.ModeOf(&pod.Spec)
		switch {
		case !isComponent || name == fission.StorageService:
		case wanted != "" && mode != wanted:
			in.add(TopicInjection, Wrong, fmt.Sprintf("Pod %s of %s was not injected in the mode %s", pod.Name, name, wanted), "Replace it: "+in.restartCommand(pod))
		case mode == inject.Sidecar && !inject.UsesSidecar(&pod):
			in.add(TopicInjection, Wrong, fmt.Sprintf("Pod %s of %s has the sidecar, but the component's container has no KUBECONFIG and bypasses it", pod.Name, name),
				"Replace it: "+in.restartCommand(pod))
		// The address may also come from envFrom or from the program's own code.
		case wanted == "" && !injected:
			in.add(TopicInjection, Warning, fmt.Sprintf("Pod %s of %s has neither the sidecar nor the registry's address", pod.Name, name),
				"Set injection.enabled=true in nsregistry's chart, and then replace it: "+in.restartCommand(pod))
		}
	}
}

func (in *inspection) restartCommand(pod corev1.Pod) string {
	if deployment, found := in.fission.runningAs(pod.Spec.ServiceAccountName); found {
		return fmt.Sprintf("kubectl -n %s rollout restart deployment/%s", pod.Namespace, deployment.Name)
	}
	return fmt.Sprintf("kubectl -n %s delete pod %s", pod.Namespace, pod.Name)
}
