package provision

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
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

// Owner is the install that made an object, and the tenant that it is for. It is zero if no install did.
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
	*details
	// labelled is true if a watch by our managed-by label sees it.
	labelled bool
	// annotated is true if it has every key of config.Annotations.
	annotated bool
	// mislabelled is true if its labels do not name its install and tenant, as after a restore
	// under a new name, or when a tool has changed them. Owner has the right ones.
	mislabelled bool
	// once is true of a template that is created and then left to others.
	once     bool
	template bool
	// deleting is true while someone's finalizer holds the object.
	deleting bool
	// keeps is true if it is not to be deleted, and kept once it is marked as left behind.
	keeps, kept bool
	// foreign is true if it has our labels, and nothing else shows that we made it. It is never
	// deleted, and is adopted if the config gives its name and it is not controlled by another object.
	foreign, controlled bool
	// grants is true of a binding with subjects.
	grants bool
	// claim is the index, from 1, of the podAccounts entry that a binding keeps in use.
	claim uint8
}

// details is what few objects have. The others share noDetails.
type details struct {
	// manager is the last field manager to write, other than the owner.
	manager    string
	finalizers string
	// pullSecrets is an account's annotationPullSecrets.
	pullSecrets string
	// defaults are those of a LimitRange that is no install's own container defaults.
	defaults *config.ContainerDefaults
}

var (
	noDetails = &details{}
	// ourAnnotations is shared by the objects that we want, and never modified.
	ourAnnotations = config.Annotations()
	annotationKeys = slices.Collect(maps.Keys(ourAnnotations))
)

// These bound what is kept of text that tenants can set.
const (
	maxDetailBytes      = 200
	maxPullSecretsBytes = 2048
)

// summarize reduces an object to what decisions need. It removes the managed fields
// from full, since converting those would take most of a digest's time.
func summarize(kind *Kind, full body) *object {
	o := &object{Ref: Ref{kind, intern(full.GetNamespace()), intern(full.GetName())}, uid: full.GetUID(), details: noDetails}
	o.version, _ = strconv.ParseUint(full.GetResourceVersion(), 10, 64) // Empty before the first write.
	annotations := full.GetAnnotations()
	o.labelled = full.GetLabels()[config.LabelManagedBy] == config.ManagedBy
	o.annotated = !slices.ContainsFunc(annotationKeys, func(key string) bool { return annotations[key] == "" })
	o.template, o.deleting = annotations[annotationFields] != "", full.GetDeletionTimestamp() != nil
	o.once, o.controlled = annotations[config.AnnotationSync] == config.SyncOnce, metav1.GetControllerOfNoCopy(full) != nil
	o.keeps, o.kept = kind.Keeps(annotations), kind.Kept(annotations)
	if owner := labelledOwner(full); owner.Install != "" {
		// Only default has objects elsewhere, so no tenant can make another namespace look like a tenant.
		if o.mislabelled = owner.Tenant != o.Namespace && (owner.Tenant != config.DefaultTenant || !o.givesAccess()); o.mislabelled {
			owner.Tenant = o.Namespace
		}
		o.Owner = Owner{intern(owner.Install), intern(owner.Tenant)}
	}

	full.SetManagedFields(nil)
	var d details
	if o.deleting {
		d.finalizers = text.Line(strings.Join(full.GetFinalizers(), ", "), maxDetailBytes)
	}
	switch full := full.(type) {
	case *rbacv1.RoleBinding:
		o.grants, o.claim = len(full.Subjects) > 0, claimOf(full)
	case *corev1.ServiceAccount:
		d.pullSecrets = intern(text.Cut(annotations[annotationPullSecrets], maxPullSecretsBytes))
	case *corev1.LimitRange:
		if o.Install == "" || o.template {
			d.defaults = defaultsOf(full)
		}
	}
	if d != *noDetails {
		o.details = new(d)
	}
	o.content, o.fixed = digests(kind, full)
	return o
}

func otherManager(managers []metav1.ManagedFieldsEntry, install string) string {
	var last metav1.ManagedFieldsEntry
	for _, entry := range managers {
		if entry.Manager != install && entry.Subresource == "" && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return intern(text.Line(last.Manager, maxDetailBytes))
}

// intern lets the objects of a list share the few names that they all repeat.
func intern(s string) string { return unique.Make(s).Value() }

// matches compares all that we own of two objects of one name, the annotations for other tools aside.
func (o *object) matches(other *object) bool {
	return o.Owner == other.Owner && o.mislabelled == other.mislabelled && o.content == other.content && o.fixed == other.fixed
}

// marked reports whether the object has the labels and annotations of all that we make.
func (o *object) marked() bool { return o.annotated && !o.mislabelled }

// recorded reports whether only the kinds ConfigMap would find the object once it has left the config.
func (o *object) recorded() bool {
	return o.template || o.Kind == Secret || o.Kind == ConfigMap || o.isDefaultAccount() || o.Kind.OnNamespace()
}

// templateBinding reports whether the object gives access by a profile, and not to a part of Fission.
func (o *object) templateBinding() bool { return o.template && o.Kind == RoleBinding }

// group is a set of a tenant's objects whose changes depend on each other. A
// failure stops its own group and no other.
type group struct {
	// profile says which of the tenant's two parts it belongs to.
	profile bool
	name    string
}

func (o *object) group() group {
	if o.templateBinding() {
		// Nothing else that fails may keep access from ending.
		return group{profile: true, name: "binding " + o.Name}
	}
	return group{profile: !o.givesAccess(), name: o.Kind.group}
}

// givesAccess reports whether it is one of the accounts, bindings and keys that Fission needs.
func (o *object) givesAccess() bool {
	return !o.template && (o.Kind == ServiceAccount && !o.isDefaultAccount() || o.Kind == RoleBinding || o.holdsKeys())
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
