package provision

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// rules decides what tenants need and what to change. Its methods are pure.
type rules struct {
	config  config.Config
	install config.Install
	kinds   kindSet
}

func newRules(cfg config.Config, install config.Install) rules {
	r := rules{config: cfg, install: install, kinds: newKindSet()}
	for _, profile := range cfg.Profiles {
		for _, template := range profile.Objects {
			r.kinds.add(template.Kind)
		}
	}
	return r
}

// wanted is an object as it should be.
type wanted struct {
	*object
	// body is nil if the object is only relabelled.
	body body
	// err says why it cannot be made now. What exists of its group is then kept.
	err error
}

func want(kind *Kind, full body) wanted {
	return wanted{object: summarize(kind, full), body: full}
}

// group sets apart a template's binding that cannot be made, so that its failure
// does not stop the steps that end the access of the stored one.
func (w wanted) group() group {
	g := w.object.group()
	if w.err != nil && w.templateBinding() {
		g.name = "unavailable " + g.name
	}
	return g
}

// metBy reports whether a stored object has all that we ask of it.
func (w wanted) metBy(stored *object) bool {
	return w.once || stored.matches(w.object) || w.Kind.OnNamespace() && stored.content == w.content
}

func (r rules) unavailable(tenant string, ref Ref, why error) wanted {
	return wanted{object: &object{Ref: ref, Owner: r.owner(tenant), details: noDetails}, err: why}
}

// merged returns a new map with the entries of all, of which a later one overrides.
func merged(all ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, entries := range all {
		maps.Copy(result, entries)
	}
	return result
}

// ownedBy returns the same object with other labels.
func (w wanted) ownedBy(o Owner) wanted {
	if w.Owner == o && !w.mislabelled {
		return w
	}
	relabelled := *w.object
	relabelled.Owner, relabelled.mislabelled = o, false
	w.object = &relabelled
	if w.body != nil {
		w.body = w.body.DeepCopyObject().(body) //nolint:forcetypeassert // A copy has its original's type.
		w.body.SetLabels(merged(w.body.GetLabels(), o.Labels()))
	}
	return w
}

// podAccounts are the accounts that a tenant's pods run as.
var podAccounts = []struct {
	name, holder string
	pods         config.PodNamespace
}{
	{fission.FetcherAccount, fission.Fetcher, config.PodNamespaceFunction},
	{fission.BuilderAccount, fission.Builder, config.PodNamespaceBuilder},
}

func (r rules) meta(tenant, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: r.install.Labels(tenant), Annotations: ourAnnotations}
}

func subject(namespace, account string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}
}

// goal returns all that a served tenant should have.
func (r rules) goal(request lifecycle.Provisioning, read sourceReader) goal {
	tenant, labels := request.Name, request.Labels
	keys, master := r.keys(tenant, read)
	g := goal{tenant: tenant, profileUnknown: request.Unselected && labels == nil, wanted: append(r.access(tenant), keys...), master: master}
	if !g.profileUnknown {
		g.profile = r.config.ProfileFor(tenant, labels)
	}
	if g.profile != nil {
		g.wanted = slices.Concat(g.wanted, r.bounds(tenant, g.profile), r.copies(tenant, g.profile, read), r.namespaceMetadata(tenant, labels, g.profile))
		g.wanted = r.addTemplates(g.wanted, tenant, labels, g.profile)
		g.wanted = r.addDefaultAccount(g.wanted, tenant, g.profile)
	}
	if request.Unselected {
		g.wanted = slices.DeleteFunc(g.wanted, wanted.templateBinding)
		g.wanted = append(g.wanted, r.templateBindings(tenant, request.CurrentLabels)...)
	}
	return g
}

// access returns the tenant's accounts and bindings. Where default's pods run
// in another tenant's namespace, the two want the same but for the labels.
func (r rules) access(tenant string) []wanted {
	all := make([]wanted, 0, 2*len(podAccounts)+len(r.config.Components))
	for _, account := range podAccounts {
		namespace := r.config.PodsIn(tenant, account.pods)
		all = append(all, want(ServiceAccount, &corev1.ServiceAccount{ObjectMeta: r.meta(tenant, namespace, account.name)}))
		all = append(all, r.bindings(tenant, account.holder, account.pods, subject(namespace, account.name))...)
	}
	for _, component := range r.config.Components {
		all = append(all, r.componentAccess(tenant, component)...)
	}
	return all
}

func (r rules) componentAccess(tenant string, component config.Component) []wanted {
	return r.bindings(tenant, component.Name, component.PodNamespace, subject(r.install.FissionNamespace, component.ServiceAccount))
}

// bindings grants a holder's role in the tenant's namespace and where its pods run.
func (r rules) bindings(tenant, holder string, pods config.PodNamespace, to rbacv1.Subject) []wanted {
	role := r.install.RoleName(holder)
	in := func(namespace string) wanted {
		return want(RoleBinding, &rbacv1.RoleBinding{
			ObjectMeta: r.meta(tenant, namespace, role),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{to},
		})
	}
	if namespace := r.config.PodsIn(tenant, pods); namespace != tenant {
		return []wanted{in(tenant), in(namespace)}
	}
	return []wanted{in(tenant)}
}

// bounds returns a profile's objects. The quota has one name in all profiles,
// so a move between them is one update: never two quotas, and never none.
func (r rules) bounds(tenant string, profile *config.Profile) []wanted {
	var all []wanted
	if defaults := profile.ContainerDefaults; len(defaults.Requests) > 0 {
		all = append(all, want(LimitRange, &corev1.LimitRange{
			ObjectMeta: r.meta(tenant, tenant, r.install.Name),
			Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
				Type: corev1.LimitTypeContainer, Default: defaults.Limits.DeepCopy(), DefaultRequest: defaults.Requests.DeepCopy(),
			}}},
		}))
	}
	if len(profile.Quota) > 0 {
		all = append(all, want(ResourceQuota, &corev1.ResourceQuota{
			ObjectMeta: r.meta(tenant, tenant, r.install.Name),
			Spec:       corev1.ResourceQuotaSpec{Hard: profile.Quota.DeepCopy()},
		}))
	}
	for _, policy := range profile.NetworkPolicies {
		all = append(all, want(NetworkPolicy, &networkingv1.NetworkPolicy{
			ObjectMeta: r.meta(tenant, tenant, r.install.Name+"-"+policy.Name),
			Spec:       policy.Spec,
		}))
	}
	return all
}

// sharesPodNamespace reports whether the tenant may have objects in common with another.
func (r rules) sharesPodNamespace(tenant string) bool {
	return tenant == config.DefaultTenant || tenant == r.config.FunctionNamespace || tenant == r.config.BuilderNamespace
}
