package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func awaitAccessObjects(in *rig.Install, tenant string) {
	in.Await("the objects of "+tenant, func() error {
		if objects := in.Objects(tenant); !slices.Equal(objects, accessObjects(in, tenant)) {
			return fmt.Errorf("there are %v", objects)
		}
		return nil
	})
}

// The resync period is half an hour, so only the watch can have caused this.
func TestADeletedAccountAndBindingComeBack(t *testing.T) {
	in, _, subscribers := running(t, rig.Options{})
	a, kube := in.Marker(), in.Cluster.Client

	require.NoError(t, kube.CoreV1().ServiceAccounts(a).Delete(t.Context(), "fission-fetcher", metav1.DeleteOptions{}))
	require.NoError(t, kube.RbacV1().RoleBindings(a).Delete(t.Context(), in.RoleName("fetcher"), metav1.DeleteOptions{}))

	awaitAccessObjects(in, a)
	in.AwaitEvent(a, "Repaired")
	in.AwaitActive(a)
	requireOps(t, subscribers, a, rig.Add)
}

func TestAnEditedBindingIsPutRight(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	bindings := in.Cluster.Client.RbacV1().RoleBindings(in.Static)
	original, err := bindings.Get(t.Context(), in.RoleName("executor"), metav1.GetOptions{})
	require.NoError(t, err)

	edited := original.DeepCopy()
	edited.Subjects[0].Name = "someone-else"
	_, err = bindings.Update(t.Context(), edited, metav1.UpdateOptions{})
	require.NoError(t, err)

	in.Await("the subjects to be restored", func() error {
		binding, err := bindings.Get(t.Context(), original.Name, metav1.GetOptions{})
		if err == nil && !slices.Equal(binding.Subjects, original.Subjects) {
			return fmt.Errorf("they are %v", binding.Subjects)
		}
		return err
	})
}

func TestAnErasedConditionComesBack(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})

	erase := []byte(`{"status":{"conditions":null}}`)
	erased, err := in.Cluster.Client.CoreV1().Namespaces().Patch(t.Context(), in.Static, types.MergePatchType, erase, metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	require.Empty(t, erased.Status.Conditions)

	in.AwaitCondition(in.Static, "Active")
}

func TestAnotherControllersAdditionsCauseNoWrite(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Marker()
	accounts := in.Cluster.Client.CoreV1().ServiceAccounts(a)
	since := time.Now()

	addition := []byte(`{"metadata":{"annotations":{"theirs":"x"}},"secrets":[{"name":"token"}],"imagePullSecrets":[{"name":"pull"}]}`)
	patched, err := accounts.Patch(t.Context(), "fission-fetcher", types.MergePatchType, addition, metav1.PatchOptions{})
	require.NoError(t, err)
	for round := 1; round <= 10; round++ {
		_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{Name: a})
		require.NoError(t, err)
		subscribers.Router.AwaitCalls(rig.Match{Op: rig.Resync, Name: a}, round)
	}

	marker := in.Marker()
	require.Empty(t, writesBesides(in.Writes(since), marker))
	after, err := accounts.Get(t.Context(), "fission-fetcher", metav1.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, patched, after)
}
