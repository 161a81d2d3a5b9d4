// Package discovery watches Namespaces and decides which are tenants. It is one
// of the service's own parts, not an API for other programs.
package discovery

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Rules says which namespaces are selected.
type Rules struct {
	config    config.Config
	install   config.Install
	protected []string
}

// NewRules returns the rules of one install.
func NewRules(cfg config.Config, install config.Install) Rules {
	return Rules{config: cfg, install: install, protected: []string{
		metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, install.Namespace, install.FissionNamespace,
	}}
}

// Classify reduces a Namespace to what the state machine needs.
func (r Rules) Classify(ns *corev1.Namespace) lifecycle.Namespace {
	return lifecycle.Namespace{
		Name:         ns.Name,
		UID:          lifecycle.UID(ns.UID),
		Labels:       ns.Labels,
		Selected:     r.config.IsStatic(ns.Name) || (r.matches(ns.Labels) && !r.isProtected(ns.Name)),
		Suspended:    ns.Labels[config.LabelSuspended] == "true" && !r.config.IsStatic(ns.Name),
		Terminating:  ns.DeletionTimestamp != nil,
		Condition:    r.ownCondition(ns),
		OtherManager: r.otherManager(ns),
	}
}

// Protected returns, sorted, the namespaces that no label can select.
func (r Rules) Protected() []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.protected))), r.config.IsStatic)
}

func (r Rules) matches(set map[string]string) bool { return r.config.Selector.Matches(labels.Set(set)) }

func (r Rules) isProtected(name string) bool {
	return slices.Contains(r.protected, name) && !r.config.IsStatic(name)
}

// otherManager returns who else wrote the status last. A write that only removes fields leaves no trace.
func (r Rules) otherManager(ns *corev1.Namespace) (manager string) {
	var latest *metav1.Time
	for _, entry := range ns.ManagedFields {
		if entry.Subresource == "status" && entry.Manager != r.install.Name && !entry.Time.Before(latest) {
			manager, latest = entry.Manager, entry.Time
		}
	}
	return manager
}

// ownCondition ignores a condition of our type that another install or tool wrote.
func (r Rules) ownCondition(ns *corev1.Namespace) lifecycle.Condition {
	ours := slices.ContainsFunc(ns.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == r.install.Name && entry.Subresource == "status"
	})
	at := slices.IndexFunc(ns.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return string(c.Type) == r.install.ConditionType
	})
	if !ours || at < 0 {
		return lifecycle.Condition{}
	}
	stored := ns.Status.Conditions[at]
	reason := lifecycle.ConditionReason(stored.Reason)
	if reason == "" || (reason == lifecycle.ReasonActive) != (stored.Status == corev1.ConditionTrue) {
		// Someone edited it. No wanted condition equals this, so it is rewritten.
		reason = "Edited"
	}
	return lifecycle.Condition{Reason: reason, Message: stored.Message, Since: stored.LastTransitionTime.Time}
}
