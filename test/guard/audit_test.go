package guard_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAuditFindsCollisionsAndTriesOtherRoutes(t *testing.T) {
	cluster.SkipIfShort(t)
	in, w := plane.Install(t, rig.Options{}), newWriter(t)
	a, b := in.Tenant("a"), in.Tenant("b")
	for namespace, spec := range map[string]string{
		a: `{relativeurl: "/shop/\e[2J", method: GET, createingress: true}`,
		b: "{prefix: /shop, methods: [GET, POST]}",
	} {
		trigger := object(t, namespace, "HTTPTrigger", spec)
		trigger.SetName("shop")
		_, err := w.create(trigger)
		require.NoError(t, err)
	}

	found := findings(t, in, audit.CheckCollision, a)
	require.Len(t, found, 2)
	assert.Contains(t, found[0].Message, "also matches HTTPTrigger "+b+"/shop")
	assert.Contains(t, found[1].Message, b+"/shop has the name of its Ingress")
	table := runAudit(t, in)
	assert.Equal(t, 1, table.Code)
	assert.Regexp(t, a+` +HTTPTrigger/shop +Collision +spec.relativeurl +/shop/`, table.Stdout)
	assert.NotContains(t, table.Stdout, "\x1b")

	assert.Len(t, findings(t, in, audit.CheckGuard, b), 1)
	assert.Empty(t, findings(t, in, audit.CheckGuard, b, "--path-prefix=/"))
	unquoted := runAudit(t, in, "--path-prefix=//")
	assert.Equal(t, 2, unquoted.Code)
	assert.Contains(t, unquoted.Stderr, "in single quotes")
}

func TestAuditFindsWhatIsNotServedOnEveryPage(t *testing.T) {
	cluster.SkipIfShort(t)
	in, w := plane.Install(t, rig.Options{}), newWriter(t)
	served, suspended, left := in.Tenant("served"), in.Tenant("suspended", rig.Labels{config.LabelSuspended: "true"}), in.Unlabelled("left")
	const functions = 450
	for range functions {
		_, err := w.create(object(t, left, "Function", "{}"))
		require.NoError(t, err)
	}
	for _, namespace := range []string{served, suspended} {
		for name, labels := range map[string]map[string]string{"specialized": {"executorType": "poolmgr", "managed": "false"}, "own": {"app": "web"}} {
			_, err := plane.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
			}, metav1.CreateOptions{})
			require.NoError(t, err)
		}
	}

	assert.Len(t, findings(t, in, audit.CheckNotServed, left), functions)
	assert.Empty(t, findings(t, in, audit.CheckNotServed, served))
	found := findings(t, in, audit.CheckNotServed, suspended)
	require.Len(t, found, 1)
	assert.Equal(t, "Pod specialized", found[0].Kind+" "+found[0].Name)
}

func TestAuditBeforeAnUpgradeFindsWhatWillBeRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	in, w := plane.Install(t, rig.Options{}), newWriter(t)
	// An older chart stores no settings of the guard.
	patch := []byte(`{"metadata": {"annotations": {"nsregistry.fission.io/tenant-guard": null}}}`)
	_, err := plane.Client.CoreV1().ConfigMaps(in.Namespace).Patch(t.Context(), in.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
	tenant := in.Tenant("a")
	for _, c := range defaultCases {
		_, err := w.create(object(t, tenant, c.kind, strings.Replace(c.spec, "mqtkind: keda, ", "", 1)))
		require.NoError(t, err)
	}

	var fields []string
	for _, finding := range findings(t, in, audit.CheckGuard, tenant) {
		fields = append(fields, finding.Field)
	}
	assert.ElementsMatch(t, []string{url, "spec.createingress", "spec.routeConfig", "spec.namespace", "spec.topic"}, fields)
}

func TestAuditOfACleanClusterPasses(t *testing.T) {
	cluster.SkipIfShort(t)
	// Fission's kinds are not installed here.
	clean := rig.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	result := runAudit(t, clean.Install(t, rig.Options{}), "--kubeconfig="+clean.Kubeconfig)

	assert.Equal(t, 0, result.Code, result.Stderr)
	assert.Contains(t, result.Stdout, "No finding")
}
