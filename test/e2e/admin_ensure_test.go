package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	ensureValues   = "ensureNamespace: {prefix: $NAME-user-, labels: {tier: [small, large]}}"
	labelCreatedBy = "nsregistry.fission.io/created-by"
)

// ensurer calls EnsureNamespace as an account with one of the chart's roles.
type ensurer func(name string, labels map[string]string) (*nsregistryv1.EnsureNamespaceResponse, error)

func newEnsurer(t *testing.T, in *rig.Install, address, role string) ensurer {
	t.Helper()
	admin := nsregistryv1.NewAdminServiceClient(in.Dial(address, in.TokenFile(in.AdminAccount(role))))
	return func(name string, labels map[string]string) (*nsregistryv1.EnsureNamespaceResponse, error) {
		ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
		defer cancel()
		return admin.EnsureNamespace(ctx, &nsregistryv1.EnsureNamespaceRequest{Name: name, Labels: labels})
	}
}

func TestFiftyConcurrentEnsuresMakeOneNamespace(t *testing.T) {
	cluster.SkipIfShort(t)
	options := replicaOptions
	options.Values = ensureValues
	pair := startReplicaPair(install(t, options))
	in, name := pair.Install, pair.NameOf("user-a")
	subscribers := in.SubscribeAll()
	var routes []ensurer
	for _, address := range pair.routes() {
		routes = append(routes, newEnsurer(t, in, address, "console"))
	}

	var (
		calls   sync.WaitGroup
		created atomic.Int32
		uids    [50]string
	)
	for i := range uids {
		calls.Go(func() {
			response, err := routes[i%len(routes)](name, map[string]string{"tier": "small"})
			assert.NoError(t, err)
			assert.Equal(t, rig.Active, response.GetNamespace().GetPhase())
			assert.Contains(t, subscribers.Router.Namespaces(), name)
			if uids[i] = response.GetNamespace().GetUid(); response.GetCreated() {
				created.Add(1)
			}
		})
	}
	calls.Wait()

	assert.EqualValues(t, 1, created.Load())
	namespace, err := in.Cluster.Client.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	for _, uid := range uids {
		assert.EqualValues(t, namespace.UID, uid)
	}
	want := map[string]string{corev1.LabelMetadataName: name, in.LabelKey: "true", labelCreatedBy: in.Name, "tier": "small"}
	assert.Equal(t, want, namespace.Labels)

	_, err = routes[0](name, map[string]string{"tier": "large"})
	require.NoError(t, err)
	assert.Equal(t, want, cliLabels(t, in, name), "a later call changes nothing")
}

func TestEnsureRefusesWhatIsNotItsToMake(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{TLS: true, Values: ensureValues})
	ensure, fresh := newEnsurer(t, in, in.Address, "console"), in.NameOf("user-fresh")

	for _, foreign := range []string{in.Unlabelled("user-plain"), in.Tenant("user-tenant"), in.Tenant("user-copy", rig.Labels{labelCreatedBy: in.Name})} {
		before := cliLabels(t, in, foreign)
		_, err := ensure(foreign, nil)
		requireStatus(t, err, codes.AlreadyExists, foreign)
		assert.Equal(t, rpcerror.NamespaceNotOurs, rpcerror.ReasonOf(err))
		assert.Equal(t, before, cliLabels(t, in, foreign))
	}
	_, err := newEnsurer(t, in, in.Address, "viewer")(fresh, nil)
	requireStatus(t, err, codes.PermissionDenied, "lacks create")

	registrysConfig, err := in.Cluster.ConfigFor(t.Context(), in.Account)
	require.NoError(t, err)
	asRegistry := kubernetes.NewForConfigOrDie(registrysConfig).CoreV1().Namespaces()
	create := func(name string, extra labels.Set) error {
		meta := metav1.ObjectMeta{Name: name, Labels: labels.Merge(extra, labels.Set{in.LabelKey: "true", labelCreatedBy: in.Name})}
		_, err := asRegistry.Create(t.Context(), &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	require.NoError(t, create(fresh, labels.Set{"tier": "large"}))
	for _, c := range []struct {
		name   string
		labels labels.Set
		fix    string
	}{
		{in.NameOf("admin"), nil, "ensureNamespace.prefix"},
		{fresh, labels.Set{"pod-security.kubernetes.io/enforce": "privileged"}, "ensureNamespace.labels"},
		{fresh, labels.Set{"tier": "huge"}, `one of ["small" "large"]`},
	} {
		_, err := ensure(c.name, c.labels)
		requireStatus(t, err, codes.InvalidArgument, c.fix)
		assert.ErrorContains(t, create(c.name, c.labels), "ValidatingAdmissionPolicy", "the policy refuses the registry's own token too")
		assert.Nil(t, cliLabels(t, in, c.name))
	}
}

func TestEnsureReturnsEachOutcome(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: ensureValues})
	ensure := newEnsurer(t, in, in.Address, "console")
	a, broken := in.NameOf("user-a"), in.NameOf("user-broken")
	phase := func(name string) nsregistryv1.Phase {
		response, err := ensure(name, nil)
		require.NoError(t, err)
		return response.GetNamespace().GetPhase()
	}

	subscribers.Router.Fail(rig.Match{Name: broken}, "cannot list")
	assert.Equal(t, rig.Failed, phase(broken))

	assert.Equal(t, rig.Active, phase(a))
	in.SetLabel(a, config.LabelSuspended, "true")
	in.AwaitPhase(a, rig.Suspended)
	assert.Equal(t, rig.Suspended, phase(a))

	in.Unlabel(a)
	_, err := ensure(a, nil)
	requireStatus(t, err, codes.FailedPrecondition, "offboarded")

	// A finalizer keeps it Terminating for as long as the test needs.
	namespaces := in.Cluster.Client.CoreV1().Namespaces()
	_, err = namespaces.Patch(t.Context(), broken, "application/merge-patch+json", []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	require.NoError(t, namespaces.Delete(t.Context(), broken, metav1.DeleteOptions{}))
	_, err = ensure(broken, nil)
	requireStatus(t, err, codes.FailedPrecondition, "being deleted")
}

func TestEnsureIsOffWithoutAPrefix(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	_, err := newEnsurer(t, in, in.Address, "operator")(in.NameOf("user-a"), nil)
	requireStatus(t, err, codes.FailedPrecondition, "ensureNamespace.prefix")
	assert.Equal(t, rpcerror.FeatureOff, rpcerror.ReasonOf(err))
}
