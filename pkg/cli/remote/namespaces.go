package remote

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
)

// FieldManager differs from every install's, which marks what the registry itself wrote.
const FieldManager = "nsregistry.fission.io/cli"

// Namespaces reads and labels Namespaces as the kubeconfig's user.
type Namespaces struct {
	cluster *Cluster
	role    Grant
}

// Namespaces returns a client whose refusals name a role of the given install.
func (c *Cluster) Namespaces(install string) Namespaces {
	return Namespaces{cluster: c, role: Grant{role: install + "-onboarder"}}
}

// Get returns nil for a namespace that does not exist.
func (n Namespaces) Get(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace, err := n.cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if kube.NamespaceNotFound(err, name) {
		return nil, nil
	}
	return namespace, n.explain(ctx, err, "get", name)
}

// List returns every namespace, as the API server has cached them.
func (n Namespaces) List(ctx context.Context) ([]corev1.Namespace, error) {
	list, err := n.cluster.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, n.explain(ctx, err, "list", "")
	}
	return list.Items, nil
}

// Create creates a namespace with labels.
func (n Namespaces) Create(ctx context.Context, name string, labels map[string]string, dryRun bool) (*corev1.Namespace, error) {
	namespace, err := n.cluster.Client.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}},
		metav1.CreateOptions{FieldManager: FieldManager, DryRun: dryRunOption(dryRun)})
	return namespace, n.explain(ctx, err, "create", name)
}

// Relabel changes only the given labels, and fails if the namespace was replaced since it was read.
func (n Namespaces) Relabel(ctx context.Context, namespace *corev1.Namespace, change relabel.Change, dryRun bool) (*corev1.Namespace, error) {
	type metadata struct {
		UID    types.UID          `json:"uid"`
		Labels map[string]*string `json:"labels"`
	}
	labels := map[string]*string{}
	for key, value := range change.Set {
		labels[key] = &value
	}
	for _, key := range change.Remove {
		labels[key] = nil
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {UID: namespace.UID, Labels: labels}})
	if err != nil {
		return nil, fmt.Errorf("encoding the labels: %w", err)
	}
	patched, err := n.cluster.Client.CoreV1().Namespaces().Patch(ctx, namespace.Name, types.MergePatchType, patch,
		metav1.PatchOptions{FieldManager: FieldManager, DryRun: dryRunOption(dryRun)})
	return patched, n.explain(ctx, err, "patch", namespace.Name)
}

func (n Namespaces) explain(ctx context.Context, err error, verb, name string) error {
	if err == nil {
		return nil
	}
	return n.cluster.Explain(ctx, err, kube.Permission{Verb: verb, Resource: "namespaces", Name: name}, n.role)
}

func dryRunOption(dryRun bool) []string {
	if dryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}
