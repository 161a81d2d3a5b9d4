package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const everyFeature = `
fission: {version: "1.27"}
components: {timer: {enabled: true}}
tenantIsolation: {enabled: true}
` + ensureValues + `
profiles:
  - name: small
    selector: tier=small
    quota: standard
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "team-${namespace}"}]
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}, automountServiceAccountToken: false}
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget, annotations: {nsregistry.fission.io/prune: "true"}}, spec: {minAvailable: 1}}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {nsregistry.fission.io/sync: once}}}
    namespaceLabels: {mesh: enabled}
    namespaceAnnotations: {contact: "${namespace}"}
    copies:
      - {kind: Secret, name: admitted-pull, imagePullSecret: true}
      - {kind: ConfigMap, name: admitted-ca}
  - name: rest
    quota: standard
`

// The Go code decides what to write, and the chart's roles and policies what is allowed.
// Nothing else keeps the two from drifting apart.
func TestTheChartAdmitsEverythingThatTheRegistryWrites(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: everyFeature, TLS: true, LeaderElect: true})
	ctx, admin := t.Context(), dynamic.NewForConfigOrDie(in.Cluster.Config)
	in.CreateMasterKey()
	_, secretErr := in.Cluster.Client.CoreV1().Secrets(in.Namespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "admitted-pull"}, StringData: map[string]string{"key": "a"}}, metav1.CreateOptions{})
	_, configMapErr := in.Cluster.Client.CoreV1().ConfigMaps(in.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "admitted-ca"}, Data: map[string]string{"key": "a"}}, metav1.CreateOptions{})
	require.NoError(t, errors.Join(secretErr, configMapErr))
	in.Serve()
	in.SubscribeAll()

	tenant := in.NameOf("user-a")
	_, err := newEnsurer(t, in, in.Address, "console")(tenant, map[string]string{"tier": "small"})
	require.NoError(t, err)
	in.AwaitActive(tenant)

	// awaitWrite returns once the registry has tried one of the verbs on an object.
	awaitWrite := func(since time.Time, resource, name string, verbs ...string) {
		in.Await(fmt.Sprint(verbs, " of ", resource, " ", name), func() error {
			if !slices.ContainsFunc(in.Writes(since), func(r cluster.Request) bool {
				return r.Namespace == tenant && r.Resource == resource && r.Name == name && slices.Contains(verbs, r.Verb)
			}) {
				return errors.New("there is none")
			}
			return nil
		})
	}
	const otherSubject = `{"subjects":[{"kind":"Group","name":"others"}]}`
	edits := []struct{ resource, name, patch string }{
		{"rolebindings.v1.rbac.authorization.k8s.io", in.RoleName("timer"), otherSubject},
		{"rolebindings.v1.rbac.authorization.k8s.io", "owners", otherSubject},
		{"serviceaccounts.v1.", "fission-fetcher", `{"imagePullSecrets":null}`},
		{"serviceaccounts.v1.", "deployer", `{"automountServiceAccountToken":true}`},
		{"secrets.v1.", "fission-internal-auth-keys", `{"data":{"fetcherKey":"eA=="}}`},
		{"secrets.v1.", "admitted-pull", `{"data":{"key":"eA=="}}`},
		{"configmaps.v1.", "admitted-ca", `{"data":{"key":"x"}}`},
		{"resourcequotas.v1.", in.Name, `{"spec":{"hard":{"pods":"9999"}}}`},
		{"limitranges.v1.", in.Name, `{"spec":{"limits":[]}}`},
		{"poddisruptionbudgets.v1.policy", "budget", `{"spec":{"minAvailable":5}}`},
	}
	for _, edit := range edits {
		resource, _ := schema.ParseResourceArg(edit.resource)
		edited := time.Now()
		_, err := admin.Resource(*resource).Namespace(tenant).Patch(ctx, edit.name, types.MergePatchType, []byte(edit.patch), metav1.PatchOptions{})
		require.NoError(t, err)
		awaitWrite(edited, resource.Resource, edit.name, "update", "patch")
	}

	in.SetLabel(tenant, config.LabelSuspended, "true")
	in.AwaitPhase(tenant, rig.Suspended)
	in.SetLabel(tenant, config.LabelSuspended, "")
	in.AwaitActive(tenant)

	moved := time.Now()
	in.SetLabel(tenant, "tier", "large")
	awaitWrite(moved, "rolebindings", "owners", "delete")
	awaitWrite(moved, "secrets", "admitted-pull", "delete")
	awaitWrite(moved, "services", "web", "patch")
	awaitWrite(moved, "poddisruptionbudgets", "budget", "delete")
	in.SetLabel(tenant, "tier", "small")
	awaitWrite(moved, "poddisruptionbudgets", "budget", "create")

	unlabelled := time.Now()
	in.Unlabel(tenant)
	in.AwaitRemoved(tenant)
	for _, edit := range edits {
		resource, _ := schema.ParseResourceArg(edit.resource)
		awaitWrite(unlabelled, resource.Resource, edit.name, "delete")
	}

	requests, err := in.Cluster.Audit(cluster.AuditQuery{User: in.Account.User()})
	require.NoError(t, err)
	assert.Empty(t, slices.DeleteFunc(requests, func(r cluster.Request) bool {
		return r.Code != http.StatusForbidden && r.Code != http.StatusUnprocessableEntity
	}))
}
