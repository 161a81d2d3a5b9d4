package provision

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// BenchmarkUnchangedTenant shows that a resync's cost does not grow with the
// number of tenants, and how much the view keeps for each.
func BenchmarkUnchangedTenant(b *testing.B) {
	for _, tenants := range []int{1_000, 10_000, 50_000} {
		b.Run(fmt.Sprint(tenants), func(b *testing.B) {
			// No request is due, so nothing listens there.
			client, err := kubernetes.NewForConfig(&rest.Config{Host: "127.0.0.1:0"})
			require.NoError(b, err)
			p := New(client, config.Default(), config.DefaultInstall(), zap.NewNop())
			before := liveHeap()
			for i := range tenants {
				fill(p, fmt.Sprintf("tenant-%05d", i))
			}
			kept := liveHeap() - before

			request := lifecycle.Provisioning{Name: "tenant-00500", Access: true, Profile: true}
			for b.Loop() {
				if result := p.Provision(b.Context(), request); result.AccessErr != nil {
					b.Fatal(result.AccessErr)
				}
			}
			b.ReportMetric(float64(kept)/float64(tenants), "B/tenant")
		})
	}
}

// BenchmarkDigests compares the typed digest of a binding with the one that serves every kind.
func BenchmarkDigests(b *testing.B) {
	r := newRules(config.Default(), config.DefaultInstall())
	binding := r.componentAccess("tenant", r.config.Components[0])[0].body
	b.Run("typed", func(b *testing.B) {
		for b.Loop() {
			digests(RoleBinding, binding)
		}
	})
	b.Run("document", func(b *testing.B) {
		for b.Loop() {
			documentDigests(RoleBinding, toDocument(binding))
		}
	})
}

// fill caches a tenant's objects, with strings of their own as if off the wire.
func fill(p *Provisioner, tenant string) {
	for _, want := range p.rules.access(tenant) {
		want.body.SetNamespace(strings.Clone(tenant))
		want.body.SetName(strings.Clone(want.Name))
		want.body.SetUID(uuid.NewUUID())
		want.body.SetLabels(Owner{strings.Clone(want.Install), tenant}.Labels())
		p.view.observe(event{object: summarize(want.Kind, want.body)})
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
