package provision

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// Ref names an object.
type Ref struct {
	Kind            Kind
	Namespace, Name string
}

// String gives, for example, "RoleBinding team-a/nsregistry-router".
func (r Ref) String() string {
	return r.Kind.String() + " " + r.Namespace + "/" + r.Name
}

// owner is what an object's labels say of it. It is zero if no install made it.
type owner struct {
	install, tenant string
}

func (o owner) labels() map[string]string {
	return config.Install{Name: o.install}.Labels(o.tenant)
}

// object is all that is cached of a Kubernetes object: there are seven or more
// for each tenant. It is never modified.
type object struct {
	Ref
	owner
	uid types.UID
	// version is the resource version. Those of one resource can be ordered.
	version uint64
	// content digests the fields that we own and can patch, and fixed those
	// that only a new object can change.
	content, fixed digest
	// deleting is true while someone's finalizer holds the object.
	deleting bool
}

// summarize reduces an object of one of our kinds to what decisions need.
func summarize(full runtime.Object) *object {
	var o object
	var meta *metav1.ObjectMeta
	switch full := full.(type) {
	case *corev1.ServiceAccount:
		o.Kind, meta = ServiceAccount, &full.ObjectMeta
	case *rbacv1.RoleBinding:
		o.Kind, meta = RoleBinding, &full.ObjectMeta
		o.content, o.fixed = digestSubjects(full.Subjects), digestStrings(full.RoleRef.Kind, full.RoleRef.Name)
	case *corev1.LimitRange:
		o.Kind, meta = LimitRange, &full.ObjectMeta
		o.content = digestLimits(full.Spec)
	case *corev1.ResourceQuota:
		o.Kind, meta = ResourceQuota, &full.ObjectMeta
		o.content, o.fixed = digestQuota(full.Spec), digestStrings(full.Spec.Scopes...)
	case *networkingv1.NetworkPolicy:
		o.Kind, meta = NetworkPolicy, &full.ObjectMeta
		o.content = digestPolicy(full.Spec)
	default:
		panic(fmt.Sprintf("provision: %T is not a managed kind", full))
	}
	o.Namespace, o.Name, o.uid = meta.Namespace, meta.Name, meta.UID
	o.version = parseVersion(meta.ResourceVersion)
	o.owner = ownerOf(meta)
	o.deleting = meta.DeletionTimestamp != nil
	return &o
}

func parseVersion(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64) // Empty before the first write or list.
	return version
}

// ownerOf believes the labels only where an install could have put them. A
// copy in another namespace is not its original's, and no tenant can make
// another namespace look like a tenant.
func ownerOf(meta *metav1.ObjectMeta) owner {
	install := meta.Labels[config.LabelInstance]
	if meta.Labels[config.LabelManagedBy] != config.ManagedBy || install == "" {
		return owner{}
	}
	switch meta.Labels[config.LabelTenant] {
	case meta.Namespace:
		return owner{install, meta.Namespace}
	case config.DefaultTenant:
		return owner{install, config.DefaultTenant}
	default:
		return owner{}
	}
}

// matches compares all that we own of two objects of one name.
func (o *object) matches(other *object) bool {
	return o.owner == other.owner && o.content == other.content && o.fixed == other.fixed
}

// GetObjectMeta lets an informer key and store the object.
func (o *object) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, ResourceVersion: strconv.FormatUint(o.version, 10)}
}

// GetObjectKind implements runtime.Object.
func (*object) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (o *object) DeepCopyObject() runtime.Object {
	clone := *o
	return &clone
}
