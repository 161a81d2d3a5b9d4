package e2e

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/admin"
	"github.com/fission-nsregistry/nsregistry/client/sweep"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// embeddedExecutor runs a client that sweeps, under the executor's account.
func embeddedExecutor(t *testing.T, in *rig.Install, handler client.Handler) (registry *client.Client, stop func()) {
	t.Helper()
	kube, err := in.Cluster.ConfigFor(t.Context(), in.ComponentAccount("executor"))
	require.NoError(t, err)
	registry, err = client.New(client.Config{Component: "executor", Address: in.Address, Insecure: true, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, errors.Join(registry.Handle("", handler), sweep.Enable(kube, registry, "executor")))

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, registry.Run(ctx)) })
	t.Cleanup(running.Wait)
	return registry, func() {
		cancel()
		running.Wait()
	}
}

func TestEmbeddedSweepLeavesNoPodHoweverATenantGoes(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve("--brake-window=0")
	in.Subscribe("buildermgr")
	in.Subscribe("router")
	_, stop := embeddedExecutor(t, in, client.Handler{})
	removed, suspended, missed, stays := in.Tenant("removed"), in.Tenant("suspended"), in.Tenant("missed"), in.Tenant("stays")
	in.AwaitActive(removed, suspended, missed, stays)
	for _, name := range []string{removed, suspended, missed, stays} {
		_, err := in.Cluster.Client.CoreV1().Pods(name).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "specialized", Labels: map[string]string{"executorType": "poolmgr", "managed": "false"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "function", Image: "none"}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	pods := func(name string) []corev1.Pod {
		list, err := in.Cluster.Client.CoreV1().Pods(name).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		return list.Items
	}

	in.Unlabel(removed)
	in.AwaitRemoved(removed)
	assert.Empty(t, pods(removed))

	in.SetLabel(suspended, config.LabelSuspended, "true")
	in.AwaitPhase(suspended, nsregistryv1.Phase_PHASE_SUSPENDED)
	assert.Empty(t, pods(suspended))

	// A goodbye is no sweep, so the removal waits for an instance that never had the tenant.
	stop()
	in.Unlabel(missed)
	in.AwaitPhase(missed, nsregistryv1.Phase_PHASE_DEREGISTERING)
	embeddedExecutor(t, in, client.Handler{})
	in.AwaitRemoved(missed)
	assert.Empty(t, pods(missed))
	assert.Len(t, pods(stays), 1)

	// The bindings go with the namespace, and a sweep without them would fail.
	in.NeedControllers()
	in.Delete(stays)
	in.AwaitPhase(stays, nsregistryv1.Phase_PHASE_REMOVED)
}

func TestRetractionFailsATenantUntilAResyncSucceeds(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("router")
	a := in.Tenant("a")
	healed, heal := context.WithCancel(t.Context())
	registry, _ := embeddedExecutor(t, in, client.Handler{Resync: func(context.Context, client.Namespace) error {
		<-healed.Done()
		return nil
	}})
	in.AwaitActive(a)

	registry.Retract("", a, errors.New("the pool is gone"))
	assert.Equal(t, "the pool is gone", in.AwaitPhase(a, rig.Failed).GetParts()["executor"].GetLastError())
	heal()
	in.AwaitActive(a)
}

func TestConsoleOnboardsThroughTheAdminClient(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{TLS: true, Values: "ensureNamespace: {prefix: $NAME-user-}"})
	console, err := admin.New(admin.Config{Address: in.Address, CAFile: in.CAFile, TokenFile: in.TokenFile(in.AdminAccount("console"))})
	require.NoError(t, err)
	defer console.Close()

	name := in.NameOf("user-a")
	response, err := console.EnsureNamespace(t.Context(), &nsregistryv1.EnsureNamespaceRequest{Name: name})
	require.NoError(t, err)
	assert.Equal(t, rig.Active, response.GetNamespace().GetPhase())
	assert.Contains(t, subscribers.Router.Namespaces(), name)
}
