package doctor

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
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
	for _, pod := range in.fission.Pods {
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
	return in.fission.ReplaceCommands([]corev1.Pod{pod})[0]
}

// checkSidecarVersions finds the pods that were made before the registry's last upgrade.
func (in *inspection) checkSidecarVersions() {
	image := in.flag("inject-image")
	if old := in.fission.OldSidecars(image); len(old) > 0 {
		in.findings = append(in.findings, Finding{
			Topic: TopicOldSidecars, Result: Warning,
			Problem: fmt.Sprintf("The registry runs %s, and these pods have a sidecar of another version: %s", image, strings.Join(deployed.Names(old), ", ")),
			Fix:     "Replace them:", Commands: []string{"nsregistry replace-sidecars"},
		})
	}
}
