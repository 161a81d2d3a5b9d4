package provision

import (
	"strconv"
	"unique"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// Ref names an object.
type Ref struct {
	Kind            *Kind
	Namespace, Name string
}

// String gives, for example, "RoleBinding team-a/nsregistry-router".
func (r Ref) String() string {
	return r.Kind.String() + " " + r.Namespace + "/" + r.Name
}

// Owner is what an object's labels say of it. It is zero if no install made it.
type Owner struct {
	Install, Tenant string
}

// Labels returns the labels that give an object this owner.
func (o Owner) Labels() map[string]string {
	return config.Install{Name: o.Install}.Labels(o.Tenant)
}

// body is a whole Kubernetes object, of its Go type if it has one.
type body interface {
	runtime.Object
	metav1.Object
}

// object is all that is cached of a Kubernetes object: there are seven or more
// for each tenant. It is never modified.
type object struct {
	Ref
	Owner
	uid types.UID
	// version is the resource version.
	version uint64
	// content digests the fields that we own and can patch, and fixed the immutable ones.
	content, fixed digest
	// labelled is true if a watch by our managed-by label sees it.
	labelled bool
	// deleting is true while someone's finalizer holds the object.
	deleting bool
	// claim is the index, from 1, of the podAccounts entry that a binding keeps in use.
	claim uint8
}

// summarize reduces an object to what decisions need.
func summarize(kind *Kind, full body) *object {
	o := &object{Ref: Ref{kind, intern(full.GetNamespace()), intern(full.GetName())}, uid: full.GetUID()}
	o.version, _ = strconv.ParseUint(full.GetResourceVersion(), 10, 64) // Empty before the first write.
	o.Owner = ownerOf(full)
	o.labelled = full.GetLabels()[config.LabelManagedBy] == config.ManagedBy
	o.deleting = full.GetDeletionTimestamp() != nil
	if binding, ok := full.(*rbacv1.RoleBinding); ok {
		o.claim = claimOf(binding)
	}
	o.content, o.fixed = digests(kind, full)
	return o
}

// intern lets the objects of a list share the few names that they all repeat.
func intern(s string) string { return unique.Make(s).Value() }

// ownerOf believes the labels only where an install could have put them, so
// that no tenant can make another namespace look like a tenant.
func ownerOf(meta metav1.Object) Owner {
	labels := meta.GetLabels()
	install, tenant := labels[config.LabelInstance], labels[config.LabelTenant]
	if labels[config.LabelManagedBy] != config.ManagedBy || install == "" || tenant != meta.GetNamespace() && tenant != config.DefaultTenant {
		return Owner{}
	}
	return Owner{intern(install), intern(tenant)}
}

// matches compares all that we own of two objects of one name.
func (o *object) matches(other *object) bool {
	return o.Owner == other.Owner && o.content == other.content && o.fixed == other.fixed
}

// group is a set of a tenant's objects whose changes depend on each other. A
// failure stops its own group and no other.
type group struct {
	// profile says which of the tenant's two parts it belongs to.
	profile bool
	name    string
}

func (o *object) group() group {
	return group{profile: o.Kind != ServiceAccount && o.Kind != RoleBinding, name: o.Kind.group}
}

// GetObjectMeta lets an informer key and store the object.
func (o *object) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.uid, ResourceVersion: o.resourceVersion()}
}

func (o *object) resourceVersion() string { return strconv.FormatUint(o.version, 10) }

// GetObjectKind implements runtime.Object.
func (*object) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (o *object) DeepCopyObject() runtime.Object { return new(*o) }
