package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const dataProfile = `
removal: {grace: 1h}
profiles:
  - name: data
    selector: tier=data
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}}
    namespaceLabels: {mesh: enabled}
  - name: team
    selector: tier=team
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owners}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: "${labels.team}"}]}
`

func TestALabelThatSlipsChangesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: dataProfile})
	a := in.Tenant("a", rig.Labels{"tier": "data"})
	in.AwaitActive(a)
	slipped := time.Now()

	for _, tier := range []string{"", "data"} {
		in.SetLabel(a, "tier", tier)
		in.AwaitRecord(a, "to have the profile "+tier, func(r *rig.Record) bool { return r.GetProfile() == tier })
	}

	for _, write := range in.Writes(slipped) {
		assert.False(t, write.Namespace == a && write.Subresource != "status", write)
	}
}

// awaitOwners waits until the template's binding names the group, or is gone if that is empty.
func awaitOwners(t *testing.T, in *rig.Install, tenant, group string) {
	t.Helper()
	in.Await("the owners to be "+group, func() error {
		binding, err := in.Cluster.Client.RbacV1().RoleBindings(tenant).Get(t.Context(), "owners", metav1.GetOptions{})
		if apierrors.IsNotFound(err) && group == "" || err == nil && binding.Subjects[0].Name == group {
			return nil
		}
		return errors.Join(err, fmt.Errorf("they are %v", binding.Subjects))
	})
}

func TestAHeldTenantIsRepairedAndItsAccessFollowsItsLabels(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: dataProfile})
	in.Upgrade("removal: {strategy: track-only}")
	registry := in.Serve()
	in.SubscribeAll()
	a, kube := in.Tenant("a", rig.Labels{"tier": "team", "team": "blue"}), in.Cluster.Client
	in.AwaitActive(a)
	in.Unlabel(a)
	in.Await("the hold to be stored", func() error {
		if message := in.Condition(a).Message; !strings.Contains(message, "removal held") {
			return fmt.Errorf("the condition says %q", message)
		}
		return nil
	})

	require.NoError(t, kube.CoreV1().ConfigMaps(a).Delete(t.Context(), "about", metav1.DeleteOptions{}))
	in.Await("the repair", func() error {
		_, err := kube.CoreV1().ConfigMaps(a).Get(t.Context(), "about", metav1.GetOptions{})
		return err
	})
	in.SetLabel(a, "team", "red")
	awaitOwners(t, in, a, "red")

	registry.Restart()
	require.NoError(t, kube.RbacV1().RoleBindings(a).Delete(t.Context(), in.RoleName("router"), metav1.DeleteOptions{}))
	in.Await("the repair by a new leader", func() error {
		_, err := kube.RbacV1().RoleBindings(a).Get(t.Context(), in.RoleName("router"), metav1.GetOptions{})
		return err
	})
	in.SetLabel(a, "team", "")
	awaitOwners(t, in, a, "")
	_, err := kube.CoreV1().ConfigMaps(a).Get(t.Context(), "about", metav1.GetOptions{})
	assert.NoError(t, err)
	assert.True(t, in.Record(a).GetRemovalHeld())
}

func TestBindingsRestoredOutsideATenantAreDeletedAndNeverServed(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a, rbac := in.Marker(), in.Cluster.Client.RbacV1()
	executor, err := rbac.RoleBindings(a).Get(t.Context(), in.RoleName("executor"), metav1.GetOptions{})
	require.NoError(t, err)
	restore := func(short string) string {
		executor.Namespace, executor.ResourceVersion = in.Unlabelled(short), ""
		_, err := rbac.RoleBindings(executor.Namespace).Create(t.Context(), executor, metav1.CreateOptions{})
		require.NoError(t, err)
		return executor.Namespace
	}

	whileRunning := restore("running")
	in.AwaitPhase(whileRunning, rig.Removed)
	registry.Kill()
	whileDown := restore("down")
	registry.Restart()
	in.AwaitPhase(whileDown, rig.Removed)

	for _, namespace := range []string{whileRunning, whileDown} {
		left, err := rbac.RoleBindings(namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, left.Items)
		assert.NotContains(t, subscribers.Executor.Ops(namespace), rig.Add)
	}
}
