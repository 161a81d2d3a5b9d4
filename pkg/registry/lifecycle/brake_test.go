package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestBrakeTrips(t *testing.T) {
	for counts, want := range map[[2]int]bool{{2, 2}: false, {3, 3}: true, {3, 5}: true, {3, 6}: false, {51, 100}: true} {
		assert.Equal(t, want, lifecycle.BrakeTrips(counts[0], counts[1]), counts)
	}
}

// drip is a machine with sixty served tenants, whose every task succeeds.
type drip struct {
	*lifecycle.Machine
	now     time.Time
	live    map[string]lifecycle.Namespace
	surplus map[string][]lifecycle.Surplus
	pruned  int
}

func newDrip(grace time.Duration) *drip {
	config := fullSizeConfig()
	config.Components, config.Timing.RemovalGrace, config.Timing.BrakeWindow = nil, grace, 5*time.Minute
	d := &drip{
		Machine: lifecycle.New(epoch, config, nil, nil), now: epoch,
		live: map[string]lifecycle.Namespace{}, surplus: map[string][]lifecycle.Surplus{},
	}
	for _, ns := range labelled(60) {
		d.change(ns, 0)
	}
	return d
}

// change shows the machine a namespace, and then lets time pass.
func (d *drip) change(ns lifecycle.Namespace, pause time.Duration) {
	d.live[ns.Name] = ns
	d.Observe(d.now, ns)
	d.work()
	d.now = d.now.Add(pause)
	d.Advance(d.now)
	d.work()
}

func (d *drip) work() {
	for tasks := d.Drain().Tasks; len(tasks) > 0; tasks = d.Drain().Tasks {
		for _, task := range tasks {
			if job, ok := d.BeginObjects(task.Name); ok && job.Revoke {
				d.FinishRevoke(d.now, job, nil, nil)
			} else if ok {
				if left := slices.DeleteFunc(slices.Clone(d.surplus[job.Name]), job.Prunes); len(left) < len(d.surplus[job.Name]) {
					d.surplus[job.Name] = left
					d.pruned++
				}
				d.FinishProvision(d.now, job, lifecycle.Provisioned{Surplus: d.surplus[job.Name]})
			}
			if lookup, ok := d.BeginLookup(task.Name); ok {
				d.FinishLookup(d.now, lookup, d.live[task.Name], nil)
			}
			if write, ok := d.BeginCondition(d.now, task.Name); ok {
				d.FinishCondition(d.now, write, nil)
			}
		}
	}
}

func (d *drip) lost() int { return 60 - d.Summary().Phases[lifecycle.PhaseActive] + d.pruned }

func unselect(_ *drip, ns *lifecycle.Namespace) { ns.Selected = false }

func TestLossesOneAfterAnotherStopBeforeHalf(t *testing.T) {
	for name, c := range map[string]struct {
		grace time.Duration
		edit  func(*drip, *lifecycle.Namespace)
		held  lifecycle.Code
	}{
		"labels":               {2 * time.Second, unselect, lifecycle.CodeRemovalHeld},
		"labels with no grace": {0, unselect, lifecycle.CodeRemovalHeld},
		"suspensions":          {0, func(_ *drip, ns *lifecycle.Namespace) { ns.Suspended = true }, lifecycle.CodeSuspensionHeld},
		"profiles": {0, func(d *drip, ns *lifecycle.Namespace) {
			ns.Labels, d.surplus[ns.Name] = map[string]string{"profile": "none"}, []lifecycle.Surplus{surplusQuota}
		}, lifecycle.CodeDeletionsHeld},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrip(c.grace)
			for _, ns := range labelled(60) {
				c.edit(d, &ns)
				d.change(ns, 200*time.Millisecond)
			}
			assert.Positive(t, d.lost())
			assert.Less(t, d.lost(), 30)
			assert.Equal(t, map[lifecycle.Code]int{c.held: 60 - d.lost()}, d.Summary().HeldBy)
		})
	}
}

func TestTheBrakeLetsTurnoverAndSlowRemovalsPass(t *testing.T) {
	turnover, slow := newDrip(0), newDrip(0)
	for i, ns := range labelled(60) {
		ns.Selected = false
		turnover.change(ns, time.Second)
		turnover.change(lifecycle.Namespace{Name: fmt.Sprint("new-", i), UID: "new", Selected: true}, time.Second)
		slow.change(ns, 5*time.Minute)
	}
	assert.Empty(t, turnover.Summary().Held)
	assert.Equal(t, 60, turnover.Summary().Phases[lifecycle.PhaseActive])
	assert.Empty(t, slow.Summary().Held)
	assert.Equal(t, 60, slow.lost())
}

func TestHeldDeletionsOutlastARestartWhoseFirstAttemptFails(t *testing.T) {
	s := newScenario(t, "a", "b", "c")
	s.shrinkConfig(surplusQuota)
	s.run(0)
	s.approve("a", "b")
	s.run(0)

	s.restart(0)
	s.runTasks(interrupted)
	s.run(time.Hour)
	assert.Equal(t, []string{"c"}, s.machine.Summary().Held)
}
