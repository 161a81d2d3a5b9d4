// Package report tells the outside what the state machine does: by conditions,
// Events, metrics and logs. It is one of the service's own parts, not an API
// for other programs.
package report

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Conditions writes one install's condition on Namespaces.
type Conditions struct {
	client  kubernetes.Interface
	install config.Install
}

// NewConditions returns a writer whose field manager is the install's name.
func NewConditions(client kubernetes.Interface, install config.Install) Conditions {
	return Conditions{client: client, install: install}
}

// Write sets the condition, or removes it if it is the zero value. Other
// conditions stay, and a later namespace of the same name is never touched.
func (c Conditions) Write(ctx context.Context, name string, uid lifecycle.UID, condition lifecycle.Condition) error {
	// Even an empty status would leave an entry of ours in the managed fields.
	ns := applycorev1.Namespace(name).WithUID(types.UID(uid))
	if condition.Reason != "" {
		truth := corev1.ConditionFalse
		if condition.Reason == lifecycle.ReasonActive {
			truth = corev1.ConditionTrue
		}
		ns.WithStatus(applycorev1.NamespaceStatus().WithConditions(applycorev1.NamespaceCondition().
			WithType(corev1.NamespaceConditionType(c.install.ConditionType)).
			WithStatus(truth).
			WithReason(string(condition.Reason)).
			WithMessage(condition.Message).
			WithLastTransitionTime(metav1.NewTime(condition.Since))))
	}
	_, err := c.client.CoreV1().Namespaces().ApplyStatus(ctx, ns, metav1.ApplyOptions{FieldManager: c.install.Name, Force: true})
	if err == nil || kube.NamespaceNotFound(err, name) {
		return nil
	}
	err = kube.Explain(err, kube.Permission{Verb: "patch", Resource: "namespaces/status"})
	return fmt.Errorf("cannot write the %s condition: %w", c.install.ConditionType, err)
}
