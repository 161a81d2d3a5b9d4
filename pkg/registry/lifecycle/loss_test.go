package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var surplusOwners = lifecycle.Surplus{Object: "owners", Binding: true}

// relabel moves a tenant to a profile by which it has that surplus.
func (d *drip) relabel(ns lifecycle.Namespace, profile string, pause time.Duration, surplus ...lifecycle.Surplus) {
	ns.Labels, d.surplus[ns.Name] = map[string]string{"profile": profile}, surplus
	d.change(ns, pause)
}

func TestALabelThatSlipsForLessThanTheGraceDeletesNothing(t *testing.T) {
	d, ns := newDrip(30*time.Second), labelled(1)[0]

	d.relabel(ns, "none", 29*time.Second, surplusQuota)
	d.relabel(ns, "small", time.Hour)
	assert.Zero(t, d.pruned)

	d.relabel(ns, "none", 30*time.Second, surplusQuota)
	assert.Equal(t, 1, d.pruned)
}

func TestLabelsEndAccessWithNoGraceAndNoBrake(t *testing.T) {
	d := newDrip(time.Hour)

	for _, ns := range labelled(60) {
		d.relabel(ns, "none", 0, surplusOwners, surplusQuota)
	}

	for _, ns := range labelled(60) {
		assert.Equal(t, []lifecycle.Surplus{surplusQuota}, d.surplus[ns.Name])
	}
	assert.Len(t, d.Summary().Held, 60)
}

func TestAConfigThatTakesBindingsFromMostTenantsIsHeld(t *testing.T) {
	s := newScenario(t, "a", "b", "c")
	s.shrinkConfig(surplusOwners)
	s.runTasks(interrupted)
	s.run(time.Hour)

	assert.Equal(t, []string{"a", "b", "c"}, s.machine.Summary().Held)
	assert.Equal(t, []lifecycle.Surplus{surplusOwners}, s.cluster.surplus["a"])
}
