package scopebench

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

var (
	tenantReader  = cluster.Account{Namespace: "default", Name: "scopebench-tenants"}
	clusterReader = cluster.Account{Namespace: "default", Name: "scopebench-cluster"}
)

const rbac = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scopebench}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scopebench}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scopebench}
subjects: [{kind: ServiceAccount, namespace: default, name: scopebench-cluster}]
`

func makeTenants(ctx context.Context, c *cluster.Cluster, count int) ([]string, error) {
	roles, err := cluster.Parse([]byte(rbac))
	if err != nil {
		return nil, err
	}
	if err := c.Apply(ctx, "", roles); err != nil {
		return nil, err
	}
	var tenants []string
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		name := fmt.Sprintf("scopebench-%05d", i)
		tenants = append(tenants, name)
		group.Go(func() error { return makeTenant(ctx, c, name) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return tenants, c.AwaitRBAC(ctx)
}

// makeTenant makes a namespace with ObjectsPerTenant objects.
func makeTenant(ctx context.Context, c *cluster.Cluster, name string) error {
	if err := c.EnsureNamespace(ctx, name); err != nil {
		return err
	}
	meta, create := metav1.ObjectMeta{Name: "app", Labels: map[string]string{"app": "app"}}, metav1.CreateOptions{}
	data := map[string]string{"value": strings.Repeat("x", 256)}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "scopebench"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: tenantReader.Namespace, Name: tenantReader.Name}},
	}
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}},
	}}
	return errors.Join(
		made(c.Client.RbacV1().RoleBindings(name).Create(ctx, binding, create)),
		made(c.Client.AppsV1().Deployments(name).Create(ctx, deployment, create)),
		made(c.Client.CoreV1().ConfigMaps(name).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, create)),
		made(c.Client.CoreV1().Secrets(name).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: data}, create)),
	)
}

func made(_ metav1.Object, err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
