package move

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// ReplaceSidecars replaces the pods whose sidecar is of another version than the registry.
// It takes them in the same order as Migrate, for the same reasons.
func (m *Mover) ReplaceSidecars(ctx context.Context) (Result, error) {
	return m.run(ctx, []check{m.checkInstalled, m.renewStorage, m.renewRouters, m.renewOthers, m.renewByHand},
		Result{Advice: "Every sidecar has the registry's version."})
}

func (m *Mover) checkInstalled(context.Context) (*step, error) {
	if m.registry == nil {
		return nil, refuse(errors.New("found no install of the registry"), "check --namespace, --name and --context")
	}
	return nil, nil
}

func (m *Mover) oldSidecars() []corev1.Pod {
	return m.components.OldSidecars(m.registry.Flag("inject-image"))
}

func (m *Mover) hasDeployment(pod corev1.Pod) bool {
	_, found := m.components.DeploymentOf(pod)
	return found
}

func (m *Mover) renewStorage(context.Context) (*step, error) {
	pods := slices.DeleteFunc(m.oldSidecars(), func(pod corev1.Pod) bool {
		return !m.hasDeployment(pod) || pod.Spec.ServiceAccountName != fission.Account(fission.StorageService)
	})
	return m.replace(fission.StorageService+" with the new sidecar", m.components, pods), nil
}

func (m *Mover) renewRouters(context.Context) (*step, error) {
	return m.retireRouters(m.oldSidecars()), nil
}

func (m *Mover) renewOthers(context.Context) (*step, error) {
	pods := slices.DeleteFunc(m.oldSidecars(), func(pod corev1.Pod) bool { return !m.hasDeployment(pod) })
	return m.replace("the remaining components with the new sidecar", m.components, pods), nil
}

// renewByHand leaves a pod that has no Deployment to the operator, who knows what would replace it.
func (m *Mover) renewByHand(context.Context) (*step, error) {
	pods := slices.DeleteFunc(m.oldSidecars(), m.hasDeployment)
	if len(pods) == 0 {
		return nil, nil
	}
	return &step{text: "Replace this pod, which has no Deployment", command: m.components.ReplaceCommands(pods[:1])[0]}, nil
}
