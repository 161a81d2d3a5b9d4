package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

var (
	namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
	leases     = coordinationv1.SchemeGroupVersion.WithResource("leases")
)

// find lists what the install has made, in an order that is safe for deleting.
// Conditions come first, so that none says Active of a tenant without access.
func (c *Cleaner) find(ctx context.Context) ([]Item, error) {
	items, err := c.findConditions(ctx)
	if err != nil {
		return nil, err
	}
	records, scopes, err := c.findRecords(ctx)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, scope := range scopes {
		found, err := c.findScope(ctx, scope)
		if err != nil {
			return nil, err
		}
		for _, item := range found {
			if id := item.resource.Group + " " + item.String(); !seen[id] {
				seen[id], items = true, append(items, item)
			}
		}
	}
	items = append(items, records...)
	found, err := c.findLease(ctx)
	return append(items, found...), err
}

// named selects an object of the install's that belongs to no tenant. It is looked
// for in every namespace, so that a wrong --namespace cannot hide a running registry.
func (c *Cleaner) named(name string) metav1.ListOptions {
	return metav1.ListOptions{
		LabelSelector: labels.Set{config.LabelManagedBy: config.ManagedBy, config.LabelInstance: c.install.Name}.String(),
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
	}
}

// findRecords returns the ConfigMap that records the kinds in use, and every scope to search.
func (c *Cleaner) findRecords(ctx context.Context) (items []Item, scopes []provision.Scope, err error) {
	for _, kind := range provision.Kinds() {
		scopes = append(scopes, provision.Scope{Kind: kind})
	}
	name := provision.RecordName(c.install)
	records, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, c.named(name))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot look for the ConfigMap %s: %w", name, err)
	}
	for _, record := range records.Items {
		item := newItem(provision.ConfigMap.String(), provision.ConfigMap.Resource(), &record)
		item.record = true
		items, scopes = append(items, item), append(scopes, provision.Recorded(&record)...)
	}
	return items, scopes, nil
}

func (c *Cleaner) findScope(ctx context.Context, scope provision.Scope) ([]Item, error) {
	kind := scope.Kind
	if err := kind.Discover(ctx, c.client); err != nil {
		if failure, ok := errors.AsType[*lifecycle.Failure](err); ok && failure.Code != lifecycle.CodeAPIUnavailable {
			return nil, nil // The cluster has no such objects in namespaces.
		}
		return nil, err
	}
	if kind.OnNamespace() {
		return c.findNamespaceKeys(ctx, kind)
	}
	// Labels would miss an object of ours that another tool has relabelled.
	var options metav1.ListOptions
	if scope.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, scope.Name).String()
	}
	found, err := c.findObjects(ctx, kind, options)
	if err == nil && kind == provision.ServiceAccount {
		err = c.markShared(ctx, found)
	}
	return found, err
}

func (c *Cleaner) findObjects(ctx context.Context, kind *provision.Kind, options metav1.ListOptions) ([]Item, error) {
	var items []Item
	err := c.each(ctx, kind.Resource(), options, func(object metav1.Object) error {
		if !kind.Made(c.install.Name, object) || kind.Kept(object.GetAnnotations()) {
			return nil
		}
		item := newItem(kind.String(), kind.Resource(), object)
		item.Keep = kind.Keeps(object.GetAnnotations())
		item.Revert = !item.Keep && kind == provision.ServiceAccount && item.Name == config.DefaultAccount
		if object.GetDeletionTimestamp() != nil && kind == provision.RoleBinding {
			binding, err := c.client.RbacV1().RoleBindings(item.Namespace).Get(ctx, item.Name, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			item.inForce = err == nil && len(binding.Subjects) > 0
		}
		if object.GetDeletionTimestamp() == nil || item.inForce {
			items = append(items, item)
		}
		return nil
	})
	return items, err
}

// findNamespaceKeys finds the labels or annotations that profiles have put on Namespaces.
func (c *Cleaner) findNamespaceKeys(ctx context.Context, kind *provision.Kind) ([]Item, error) {
	var items []Item
	err := c.each(ctx, namespaces, metav1.ListOptions{}, func(namespace metav1.Object) error {
		for _, key := range kind.KeysSetBy(c.install.Name, namespace) {
			items = append(items, Item{Kind: kind.String(), Namespace: namespace.GetName(), Name: key, uid: namespace.GetUID(), keyOf: kind})
		}
		return nil
	})
	return items, err
}

func (c *Cleaner) findLease(ctx context.Context) ([]Item, error) {
	var items []Item
	err := c.each(ctx, leases, c.named(c.install.Name), func(lease metav1.Object) error {
		if lease.GetDeletionTimestamp() == nil {
			items = append(items, newItem(KindLease, leases, lease))
		}
		return nil
	})
	return items, err
}

func newItem(kind string, resource schema.GroupVersionResource, object metav1.Object) Item {
	return Item{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		resource: resource, uid: object.GetUID(), version: object.GetResourceVersion(),
	}
}

// findConditions goes by field ownership, not by type: the type may have been
// changed since, and someone else may use the same one.
func (c *Cleaner) findConditions(ctx context.Context) ([]Item, error) {
	items := []Item{}
	err := c.each(ctx, namespaces, metav1.ListOptions{}, func(namespace metav1.Object) error {
		for _, entry := range namespace.GetManagedFields() {
			if entry.Manager != c.install.Name || entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
				continue
			}
			owned, err := conditionTypes(entry.FieldsV1.Raw)
			if err != nil {
				return fmt.Errorf("the managed fields of %s: %w", namespace.GetName(), err)
			}
			for _, conditionType := range owned {
				items = append(items, Item{Kind: KindCondition, Namespace: namespace.GetName(), Name: conditionType, uid: namespace.GetUID()})
			}
		}
		return nil
	})
	return items, err
}

// conditionTypes reads the keys of a field set's conditions, each like k:{"type":"FissionReady"}.
func conditionTypes(fieldSet []byte) ([]string, error) {
	var owned struct {
		Status struct {
			Conditions map[string]struct{} `json:"f:conditions"`
		} `json:"f:status"`
	}
	if err := json.Unmarshal(fieldSet, &owned); err != nil {
		return nil, err
	}
	var found []string
	for _, path := range slices.Sorted(maps.Keys(owned.Status.Conditions)) {
		if key, ok := strings.CutPrefix(path, "k:"); ok {
			var condition corev1.NamespaceCondition
			if err := json.Unmarshal([]byte(key), &condition); err != nil {
				return nil, err
			}
			found = append(found, string(condition.Type))
		}
	}
	return found, nil
}

// markShared sets PassTo on the accounts that another install claims.
func (c *Cleaner) markShared(ctx context.Context, accounts []Item) error {
	byName := map[provision.Ref]*Item{}
	for i, account := range accounts {
		byName[provision.Ref{Kind: provision.ServiceAccount, Namespace: account.Namespace, Name: account.Name}] = &accounts[i]
	}
	others := metav1.ListOptions{LabelSelector: fmt.Sprintf("%s=%s,%s,%[3]s!=%s,%s",
		config.LabelManagedBy, config.ManagedBy, config.LabelInstance, c.install.Name, config.LabelTenant)}
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.client.RbacV1().RoleBindings(metav1.NamespaceAll).List(ctx, options)
	}).EachListItem(ctx, others, func(object runtime.Object) error {
		binding, ok := object.(*rbacv1.RoleBinding)
		if !ok {
			return nil
		}
		if claimed, by, ok := provision.Claim(binding); ok && byName[claimed] != nil {
			byName[claimed].PassTo, byName[claimed].passToTenant = by.Install, by.Tenant
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot list other installs' rolebindings: %w", err)
	}
	return nil
}

// each visits the metadata of matching objects in all namespaces, a page at a time.
func (c *Cleaner) each(ctx context.Context, resource schema.GroupVersionResource, options metav1.ListOptions, visit func(metav1.Object) error) error {
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(resource).List(ctx, options)
	}).EachListItem(ctx, options, func(object runtime.Object) error {
		accessor, err := meta.Accessor(object)
		if err != nil {
			return err
		}
		return visit(accessor)
	})
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", resource.Resource, err)
	}
	return nil
}
