package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestNamespacesPastTheLimitWaitAndSayWhy(t *testing.T) {
	cluster.SkipIfShort(t)
	const limit = 50_000
	in := dedicated(t, cluster.Options{NoControllers: true, NoAudit: true}).Install(t, rig.Options{})
	in.Tenants("a", limit-1)
	// Provisioning this many would take the API server many minutes.
	kube := in.NewKubeProxy()
	kube.Hold(func(r *http.Request) bool { return r.Method != http.MethodGet })
	registry := in.NewRegistry()
	registry.Kubeconfig, registry.MemoryCap = kube.Kubeconfig, 768
	registry.Start()
	registry.AwaitReady()
	require.Zero(t, in.Summary().GetPhaseCounts()["discovered"])

	extra := in.Tenant("one-too-many")

	require.Contains(t, in.AwaitPhase(extra, rig.Discovered).GetReason(), strconv.Itoa(limit))
	require.EqualValues(t, limit+1, in.Summary().GetTotalNamespaces())
	t.Logf("resident memory: %d MiB", registry.RSS()>>20)
}
