package provision_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Two tenants that share a namespace come and go at random, while someone
// deletes their objects, the watches stall or break, and the registry restarts.
func TestRandomHistoryNeverTakesFromAServedTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	random := rand.New(rand.NewPCG(1, 1))
	s := podsElsewhere(t)
	p, stalled := start(t, s), false
	tenants := []string{"default", functionsIn}
	served := map[string]bool{}

	for step := range 120 {
		tenant := tenants[random.IntN(len(tenants))]
		before := sharedUIDs(t)
		switch choice := random.IntN(20); {
		case choice < 7:
			t.Log(step, "provision", tenant, p.provision(tenant))
			served[tenant] = true
		case choice < 12:
			t.Log(step, "revoke", tenant, p.revoke(tenant))
			delete(served, tenant)
		case choice < 15 && len(before) > 0:
			victim := slices.Sorted(maps.Keys(before))[random.IntN(len(before))]
			t.Log(step, "delete", victim)
			if kind, name, _ := strings.Cut(victim, " "+functionsIn+"/"); kind == "ServiceAccount" {
				remove(t, account(functionsIn, name))
			} else {
				remove(t, binding(functionsIn, name))
			}
			continue
		case choice == 19:
			t.Log(step, "restart")
			p, stalled = start(t, s), false
		case !stalled:
			t.Log(step, "stall")
			p.wire.stall()
			stalled = true
		case choice == 18:
			t.Log(step, "break the watches")
			p.wire.breakWatches()
			stalled = false
		default:
			t.Log(step, "resume")
			p.wire.resume()
			stalled = false
		}

		after := sharedUIDs(t)
		for tenant := range served {
			for _, needed := range objectsOf[tenant] {
				if uid, existed := before[needed]; existed {
					require.Equal(t, uid, after[needed], "%s needs %s", tenant, needed)
				}
			}
		}
	}

	if stalled {
		p.wire.resume()
	}
	want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(objectsOf["default"], objectsOf[functionsIn]))))
	await(t, "both tenants to be whole", func() bool {
		p.provision("default")
		p.provision(functionsIn)
		return slices.Equal(want, slices.Sorted(maps.Keys(tenantsOf(t))))
	})
	p.revoke("default")
	p.revoke(functionsIn)
	require.Empty(t, tenantsOf(t))
}
