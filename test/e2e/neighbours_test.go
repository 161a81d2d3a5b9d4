package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const everyKind = "{standardQuota: {enabled: true}, tenantIsolation: {enabled: true}}"

// eachObject visits the install's objects in a namespace, as a tool that goes by label does.
func eachObject(t *testing.T, in *rig.Install, namespace string, visit func(dynamic.NamespaceableResourceInterface, *unstructured.Unstructured)) {
	t.Helper()
	client, err := dynamic.NewForConfig(in.Cluster.Config)
	require.NoError(t, err)
	for _, kind := range provision.Kinds() {
		list, err := client.Resource(kind.Resource()).Namespace(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: in.Selector()})
		require.NoError(t, err)
		require.NotEmpty(t, list.Items, kind)
		for _, item := range list.Items {
			visit(client.Resource(kind.Resource()), &item)
		}
	}
}

func awaitWarning(in *rig.Install, tenant string, code nsregistryv1.ReasonCode, texts ...string) {
	in.AwaitRecord(tenant, fmt.Sprintf("to warn of %s with %q", code, texts), func(r *rig.Record) bool {
		return slices.ContainsFunc(r.GetWarnings(), func(w *nsregistryv1.Warning) bool {
			return w.GetReasonCode() == code && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(w.GetMessage(), text) })
		})
	})
}

func TestAContestedObjectIsReportedAndRepairedSlowly(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for name, fight := range map[string]struct {
		kind           *provision.Kind
		suffix, writer string
		edit           func(*unstructured.Unstructured) bool
	}{
		"an edited binding": {provision.RoleBinding, "-router", cluster.HostileManager, cluster.AddSubject},
		"a deleted quota":   {provision.ResourceQuota, "", "deleting", nil},
	} {
		t.Run(name, func(t *testing.T) {
			in, _, subscribers := running(t, rig.Options{Values: everyKind})
			a := in.Marker()
			ref := provision.Ref{Kind: fight.kind, Namespace: a, Name: in.Name + fight.suffix}
			objects, began := in.Objects(a), time.Now()

			hostile := in.Cluster.StartHostileController(t.Context(), cluster.HostileOptions{Resource: ref.Kind.Resource(), Namespace: a, Name: ref.Name, Edit: fight.edit})
			awaitWarning(in, a, nsregistryv1.ReasonCode_REASON_CODE_CONTESTED, ref.String(), fight.writer)
			in.Marker()
			hostile.Stop()

			assert.LessOrEqual(t, hostile.Writes(), 5+int(time.Since(began).Seconds()))
			in.AwaitActive(a)
			assert.Equal(t, objects, in.Objects(a))
			requireOps(t, subscribers, a, rig.Add)
		})
	}
}

func TestToolsThatPruneOrPropagateByLabelLeaveOurObjectsAlone(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: everyKind})

	eachObject(t, in, in.Marker(), func(_ dynamic.NamespaceableResourceInterface, object *unstructured.Unstructured) {
		options := func(key string) []string { return strings.Split(object.GetAnnotations()[key], ",") }
		assert.Contains(t, options("argocd.argoproj.io/sync-options"), "Prune=false", "Argo CD would prune %s", object.GetName())
		assert.Contains(t, options("argocd.argoproj.io/compare-options"), "IgnoreExtraneous", "Argo CD would be out of sync")
		assert.Equal(t, []string{"disabled"}, options("kustomize.toolkit.fluxcd.io/prune"), "Flux would prune it")
		assert.Equal(t, []string{"true"}, options("propagate.hnc.x-k8s.io/none"), "HNC would copy it to a child")
	})
}

func TestObjectsRestoredIntoAnotherNamespaceAreAdopted(t *testing.T) {
	cluster.SkipIfShort(t)
	// Until the label comes, the objects are those of a removed tenant.
	in, _, _ := running(t, rig.Options{Values: strings.Replace(everyKind, "{", "{removal: {revokeDelay: 1h}, ", 1)})
	a, b := in.Marker(), in.Unlabelled("b")
	restored := map[types.UID]bool{}
	eachObject(t, in, a, func(client dynamic.NamespaceableResourceInterface, object *unstructured.Unstructured) {
		object.SetNamespace(b)
		object.SetResourceVersion("")
		created, err := client.Namespace(b).Create(t.Context(), object, metav1.CreateOptions{})
		require.NoError(t, err)
		restored[created.GetUID()] = true
	})
	since := time.Now()

	in.Label(b)
	in.AwaitActive(b)

	assert.Len(t, in.Objects(b), len(restored))
	eachObject(t, in, b, func(_ dynamic.NamespaceableResourceInterface, object *unstructured.Unstructured) {
		assert.True(t, restored[object.GetUID()], "%s was made again", object.GetName())
	})
	fetcher, err := in.Cluster.Client.RbacV1().RoleBindings(b).Get(t.Context(), in.RoleName("fetcher"), metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, b, fetcher.Subjects[0].Namespace)
	for _, write := range in.Writes(since) {
		assert.NotEqual(t, a, write.Namespace, write)
	}
}

func TestPodsKeepTheDefaultsOfTheNamespacesOwnLimitRange(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: everyKind})
	a, core := in.Unlabelled("a"), in.Cluster.Client.CoreV1()
	memory := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}
	_, err := core.LimitRanges(a).Create(t.Context(), &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Name: "theirs"},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Min: memory, Default: memory}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	in.Label(a)
	in.AwaitActive(a)

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "function"},
		Spec:       corev1.PodSpec{ServiceAccountName: "fission-fetcher", Containers: []corev1.Container{{Name: "function", Image: "function"}}},
	}
	// The API server applies the two in any order, so one pod would prove little.
	in.Await("20 pods in a row to be admitted as before", func() error {
		for range 20 {
			admitted, err := core.Pods(a).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err != nil {
				return err
			} else if limits := admitted.Spec.Containers[0].Resources.Limits; !limits.Memory().Equal(*memory.Memory()) || limits.Cpu().IsZero() {
				return fmt.Errorf("the limits are %v", limits)
			}
		}
		return nil
	})
	awaitWarning(in, a, nsregistryv1.ReasonCode_REASON_CODE_OTHER_LIMIT_RANGE, "LimitRange "+a+"/theirs")
}

func holdBinding(t *testing.T, in *rig.Install, tenant, name, finalizers string) *rbacv1.RoleBinding {
	t.Helper()
	patch := []byte(`{"metadata": {"finalizers": ` + finalizers + `}}`)
	binding, err := in.Cluster.Client.RbacV1().RoleBindings(tenant).Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
	return binding
}

func TestAccessEndsAlthoughAFinalizerHoldsABinding(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	a, b := in.Marker(), in.Marker()
	for _, tenant := range []string{a, b} {
		holdBinding(t, in, tenant, in.RoleName("executor"), `["example.com/hold"]`)
	}
	requireNoAccess := func(tenant string) {
		in.AwaitPhase(tenant, rig.Removed)
		require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
		allowed, err := mayUse(t.Context(), in, in.ComponentAccount("executor"), tenant, "functions")
		require.NoError(t, err)
		require.False(t, allowed)
	}

	in.Unlabel(a)
	requireNoAccess(a)

	// Changing a binding takes the right to bind its role.
	restore := editRole(t, in, in.Name, withoutVerb("bind"))
	in.Unlabel(b)
	in.Await("the finalizer to be named", func() error {
		part := in.Record(b).GetParts()["provisioning.access"]
		if part.GetReasonCode() != nsregistryv1.ReasonCode_REASON_CODE_ACCESS_LINGERS || !strings.Contains(part.GetLastError(), "example.com/hold") {
			return errors.New(part.String())
		}
		return nil
	})
	assert.Equal(t, rig.Deregistering, in.Record(b).GetPhase())
	restore()
	requireNoAccess(b)
}
