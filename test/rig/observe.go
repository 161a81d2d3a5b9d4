package rig

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Record returns the registry's record of a namespace, which must exist.
func (in *Install) Record(name string) *nsregistryv1.NamespaceRecord {
	in.t.Helper()
	response, err := in.Admin.GetNamespace(in.t.Context(), &nsregistryv1.GetNamespaceRequest{Name: name})
	Must(in.t, err)
	return response.GetNamespace()
}

// Summary returns the registry's summary.
func (in *Install) Summary() *nsregistryv1.GetSummaryResponse {
	in.t.Helper()
	summary, err := in.Admin.GetSummary(in.t.Context(), &nsregistryv1.GetSummaryRequest{})
	Must(in.t, err)
	return summary
}

// Condition returns the install's condition on a Namespace, or the zero value.
func (in *Install) Condition(name string) corev1.NamespaceCondition {
	in.t.Helper()
	namespace, err := in.Cluster.Client.CoreV1().Namespaces().Get(in.t.Context(), name, metav1.GetOptions{})
	Must(in.t, err)
	return in.ConditionOf(namespace)
}

// ConditionOf is Condition for a Namespace that was already read.
func (in *Install) ConditionOf(namespace *corev1.Namespace) corev1.NamespaceCondition {
	for _, condition := range namespace.Status.Conditions {
		if string(condition.Type) == in.ConditionType {
			return condition
		}
	}
	return corev1.NamespaceCondition{}
}

// Objects returns, sorted, what the install has made for a tenant, each like
// "rolebindings team-a/nsregistry-router".
func (in *Install) Objects(tenant string) []string {
	in.t.Helper()
	client, err := metadata.NewForConfig(in.Cluster.Config)
	Must(in.t, err)
	ours := metav1.ListOptions{LabelSelector: in.Selector() + "," + config.LabelTenant + "=" + tenant}
	// Only "default" has objects outside itself, and one namespace lists far faster than all.
	home := tenant
	if tenant == config.DefaultTenant {
		home = metav1.NamespaceAll
	}
	var objects []string
	for _, resource := range []schema.GroupVersionResource{
		{Version: "v1", Resource: "serviceaccounts"},
		{Version: "v1", Resource: "resourcequotas"},
		{Version: "v1", Resource: "limitranges"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
		{Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
	} {
		list, err := client.Resource(resource).Namespace(home).List(in.t.Context(), ours)
		Must(in.t, err)
		for _, item := range list.Items {
			objects = append(objects, fmt.Sprintf("%s %s/%s", resource.Resource, item.Namespace, item.Name))
		}
	}
	slices.Sort(objects)
	return objects
}

// Writes returns the registry's attempts to change the cluster since a time,
// from the audit log. Reviews store nothing and the Lease is a heartbeat, so
// both are left out.
func (in *Install) Writes(since time.Time) []cluster.Request {
	in.t.Helper()
	requests, err := in.Cluster.Audit(cluster.AuditQuery{User: in.Account.User(), Verbs: cluster.Writes(), Since: since})
	Must(in.t, err)
	return slices.DeleteFunc(requests, func(r cluster.Request) bool {
		return r.Resource == "leases" || r.Resource == "tokenreviews" || r.Resource == "subjectaccessreviews"
	})
}

// EventReasons returns the reasons of the Events recorded on a Namespace.
func (in *Install) EventReasons(name string) []string {
	in.t.Helper()
	about := metav1.ListOptions{FieldSelector: "involvedObject.name=" + name + ",source=" + in.Name}
	events, err := in.Cluster.Client.CoreV1().Events(metav1.NamespaceDefault).List(in.t.Context(), about)
	Must(in.t, err)
	var reasons []string
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}
