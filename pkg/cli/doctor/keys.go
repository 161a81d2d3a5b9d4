package doctor

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// checkKeys says whether every pod holds the present keys, and so whether a rotation may go on.
func (in *inspection) checkKeys(ctx context.Context, client kubernetes.Interface) error {
	if in.InternalAuth.TenantSecret == config.TenantSecretNone {
		return nil
	}
	keys, err := deployed.ReadKeys(ctx, client, in.options.Install.FissionNamespace)
	var functions deployed.Workloads
	if err == nil {
		functions, err = deployed.ReadFunctions(ctx, client)
	}
	if apierrors.IsForbidden(err) {
		in.add(TopicOldKeys, Warning, "The pods' keys were not checked: this kubeconfig may not list Secrets and Pods in all namespaces", "Run doctor as an administrator.")
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot check the pods' keys: %w", err)
	}

	finding := Finding{Topic: TopicOldKeys, Result: Warning}
	if keys.Rotating() {
		finding.Result, finding.Problem = Wrong, "It is not safe to go on with the rotation. "
	}
	// Another install's keys come from another master.
	outdated := slices.DeleteFunc(keys.Outdated(), func(namespace string) bool {
		return keys.Derived[namespace].Labels[config.LabelInstance] != in.options.Install.Name
	})
	// A new executor replaces most function pods by itself, so the components go first.
	workloads, stale := in.fission, keys.Stale(in.fission)
	if len(stale) == 0 {
		workloads, stale = functions, slices.DeleteFunc(keys.Stale(functions), func(pod corev1.Pod) bool {
			return in.InternalAuth.TenantSecret == config.TenantSecretKeys && keys.Derived[pod.Namespace] == nil
		})
	}
	switch {
	case len(outdated) > 0:
		finding.Problem += "The registry has yet to derive new keys for " + cli.Some(outdated)
		finding.Fix = "Wait a moment. If this stays, nsregistry describe gives the cause."
	case len(stale) > 0:
		finding.Problem += "These pods still hold an old key: " + cli.Some(deployed.QualifiedNames(stale))
		finding.Fix = "They are being replaced. Run doctor again in a moment."
		if finding.Commands = replaceCommands(workloads, stale); len(finding.Commands) > 0 {
			finding.Fix = "Replace them, and run doctor again:"
		}
	case keys.Rotating():
		finding = Finding{
			Topic: TopicRotation, Result: Warning, Problem: "The master is being rotated, and every pod holds both of its values",
			Fix: "It is safe to go on with the next step of docs/rotation.md.",
		}
	default:
		return nil
	}
	in.findings = append(in.findings, finding)
	return nil
}

// replaceCommands restarts the Deployments that are not rolling out already. Other pods
// are deleted only after that, since the executor deletes specialized pods with their pool.
func replaceCommands(workloads deployed.Workloads, pods []corev1.Pod) []string {
	var restart, remove []corev1.Pod
	for _, pod := range pods {
		switch deployment, found := workloads.DeploymentOf(pod); {
		case found && !deployment.Updating():
			restart = append(restart, pod)
		// A Deployment whose pods never turn ready never finishes a rollout.
		case !found || !remote.PodReady(pod):
			remove = append(remove, pod)
		}
	}
	if len(remove) == len(pods) {
		return deployed.Workloads{}.ReplaceCommands(remove)
	}
	return workloads.ReplaceCommands(restart)
}
