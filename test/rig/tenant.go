package rig

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Labels are a namespace's labels.
type Labels = map[string]string

// NameOf returns the name of the namespace that this install calls short. It is
// prefixed, since installs share a cluster, unless the install is Stock.
func (in *Install) NameOf(short string) string {
	if in.options.Stock {
		return short
	}
	return in.Name + "-" + short
}

// Unlabelled creates a namespace that is no tenant, and returns its full name.
func (in *Install) Unlabelled(short string, labels ...Labels) string {
	in.t.Helper()
	Must(in.t, in.create(in.NameOf(short), labels...))
	return in.NameOf(short)
}

// Tenant creates a namespace with the label, and returns its full name.
func (in *Install) Tenant(short string, labels ...Labels) string {
	in.t.Helper()
	return in.Unlabelled(short, append(labels, Labels{in.LabelKey: "true"})...)
}

// Tenants creates many at once, and returns their full names, sorted.
func (in *Install) Tenants(short string, count int) []string {
	in.t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	names := make([]string, count)
	for i := range names {
		names[i] = in.NameOf(fmt.Sprintf("%s-%04d", short, i))
		group.Go(func() error { return in.create(names[i], Labels{in.LabelKey: "true"}) })
	}
	Must(in.t, group.Wait())
	return names
}

func (in *Install) create(name string, labels ...Labels) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: Labels{}}}
	for _, more := range labels {
		maps.Copy(namespace.Labels, more)
	}
	_, err := in.Cluster.Client.CoreV1().Namespaces().Create(in.t.Context(), namespace, metav1.CreateOptions{})
	return err
}

// Label makes tenants of namespaces, given by full name as from here on.
func (in *Install) Label(names ...string) {
	in.t.Helper()
	for _, name := range names {
		in.SetLabel(name, in.LabelKey, "true")
	}
}

// Unlabel drops the label.
func (in *Install) Unlabel(names ...string) {
	in.t.Helper()
	for _, name := range names {
		in.SetLabel(name, in.LabelKey, "")
	}
}

// SetLabel sets any label, or removes it if the value is empty.
func (in *Install) SetLabel(name, key, value string) {
	in.t.Helper()
	Must(in.t, in.TrySetLabel(name, key, value))
}

// TrySetLabel is SetLabel for a caller that expects outages.
func (in *Install) TrySetLabel(name, key, value string) error {
	change := map[string]*string{key: &value}
	if value == "" {
		change[key] = nil
	}
	labels, err := json.Marshal(change)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":%s}}`, labels)
	_, err = in.Cluster.Client.CoreV1().Namespaces().Patch(in.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Delete deletes a namespace and waits until it is gone.
func (in *Install) Delete(name string) {
	in.t.Helper()
	in.NeedControllers()
	Must(in.t, in.Cluster.DeleteNamespace(in.t.Context(), name))
}

// NeedControllers ends a test that cannot run without kube-controller-manager,
// which setup-envtest lacks. In CI that is a failure, and elsewhere a skip.
func (in *Install) NeedControllers() {
	in.t.Helper()
	err := in.Cluster.NeedControllers()
	if test, ok := in.t.(testing.TB); ok && err != nil && os.Getenv("CI") == "" {
		test.Skip(err)
	}
	Must(in.t, err)
}

// Marker onboards one more tenant, waits until it is active, and returns its
// name. The registry has then seen every earlier change to a Namespace, so a
// test can show that something did not happen without sleeping.
func (in *Install) Marker() string {
	in.t.Helper()
	in.markers++
	name := in.Tenant(fmt.Sprintf("marker-%d", in.markers))
	in.AwaitActive(name)
	return name
}
