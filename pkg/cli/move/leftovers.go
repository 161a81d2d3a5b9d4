package move

import (
	"context"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const byTenantController = config.LabelManagedBy + "=" + fission.TenantController

var (
	accounts     = corev1.SchemeGroupVersion.WithResource("serviceaccounts")
	roles        = rbacv1.SchemeGroupVersion.WithResource("roles")
	roleBindings = rbacv1.SchemeGroupVersion.WithResource("rolebindings")

	// byExecutor matches the names of what the executor's serviceAccountCheck makes. It sets no label.
	byExecutor = regexp.MustCompile(`^fission-(fetcher|builder)-role(binding)?-[0-9a-f]{6}$`)
)

func all(object) bool { return true }

// takeOver makes the accounts and keys of Fission's tenant controller the registry's. The garbage
// collector would delete an account with its FissionTenant, which voids the tokens of its pods.
func (g *migration) takeOver(ctx context.Context) (*step, error) {
	tenants := g.tenants()
	due, err := g.list(ctx, func(o object) bool { return slices.Contains(tenants, o.Namespace) }, byTenantController, accounts, fission.Secrets)
	return forEach("Give the tenants' accounts and keys to the registry", due, func(ctx context.Context, o object) error {
		return g.patch(ctx, o, metadataPatch{Labels: g.options.Install.Labels(o.Namespace), OwnerReferences: new([]metav1.OwnerReference)})
	}), err
}

// masterCopies returns those that Fission's chart has made, and makes no more once its list is empty.
func (g *migration) masterCopies() []object {
	var copies []object
	for _, namespace := range slices.Sorted(maps.Keys(g.keys.Copies)) {
		secret := g.keys.Copies[namespace]
		if helmReleaseOf(secret) == helmReleaseOf(g.executor) && secret.Annotations[annotationHelmReleaseNamespace] == g.executor.Namespace &&
			namespace != g.executor.DefaultNamespace() && !g.config.IsStatic(namespace) {
			copies = append(copies, object{fission.Secrets, secret.ObjectMeta})
		}
	}
	return copies
}

// keepMasters keeps the copies through Helm's upgrade. The pods of a tenant that has one
// accept the install-wide keys, with which Fission signs for every pod from before.
func (g *migration) keepMasters(context.Context) (*step, error) {
	due := slices.DeleteFunc(g.masterCopies(), func(o object) bool { return o.Annotations[annotationResourcePolicy] == "keep" })
	return forEach("Keep the copies of the master until no pod needs them", due, func(ctx context.Context, o object) error {
		return g.patch(ctx, o, metadataPatch{Annotations: map[string]string{annotationResourcePolicy: "keep"}})
	}), nil
}

// dropFinalizers removes those that no controller will. The executor drops its own only in tenants.
func (g *migration) dropFinalizers(ctx context.Context) (*step, error) {
	isFissions := func(finalizer string) bool {
		return finalizer == fission.TenantFinalizer || finalizer == fission.FunctionFinalizer
	}
	due, err := g.list(ctx, func(o object) bool { return slices.ContainsFunc(o.Finalizers, isFissions) }, "", fission.FissionTenants, fission.Functions)
	return forEach("Remove the finalizers of Fission's own tenancy", due, func(ctx context.Context, o object) error {
		return g.patch(ctx, o, metadataPatch{Finalizers: new(slices.DeleteFunc(o.Finalizers, isFissions))})
	}), err
}

// deleteLeftovers deletes all that would give Fission access to a namespace after its offboarding.
func (g *migration) deleteLeftovers(ctx context.Context) (*step, error) {
	controllers, err := g.list(ctx, all, byTenantController, roleBindings, fission.Secrets)
	if err != nil {
		return nil, err
	}
	former, listed := append(g.tenants(), g.options.Leave...), g.executor.Namespaces()
	unlabelled, err := g.list(ctx, func(o object) bool {
		// The second is a hook, which Helm never deletes.
		made := byExecutor.MatchString(o.Name) || o.Name == helmReleaseOf(g.executor)+"-preupgrade-fission-cr"
		return made && slices.Contains(former, o.Namespace) && !slices.Contains(listed, o.Namespace)
	}, "", roleBindings, roles)
	if err != nil {
		return nil, err
	}
	tenants, err := g.list(ctx, all, "", fission.FissionTenants)
	return forEach("Delete what is left of Fission's own tenancy", slices.Concat(g.masterCopies(), controllers, unlabelled, tenants), g.delete), err
}
