package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	// Steady tenants never change. They are the majority, which keeps the brake off.
	steadyTenants   = 30
	churningTenants = 20

	// Contested tenants change only by a hostile controller.
	contestedTenants = 3

	grace = 2 * time.Second

	// Every labelled tenant has one object from a template, and one copy.
	templateName = "tenant-info"
	copyName     = "pull-secret"
)

// With no periodic resync, nothing covers up a lost event. The brake's window is
// shorter than a round, or the churn would add up to a mass removal.
var values = fmt.Sprintf(`
removal: {grace: %s, revokeDelay: 1s, timeout: 8s, brakeWindow: 5s}
resyncPeriod: 0s
extraArgs: [--pprof]
profiles:
  - name: team
    selector: %[4]s
    objects:
      - &info {apiVersion: v1, kind: ConfigMap, metadata: {name: %[2]s}, data: {tenant: "${namespace}"}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[5]s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: %[6]s}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: Group, name: "${labels.%[4]s}"}]
    copies: [{kind: Secret, name: %[3]s}]
  - name: standard
    objects: [*info]
    copies: [{kind: Secret, name: %[3]s}]
`, grace, templateName, copyName, teamLabel, claimName, ownersName)

// world is the system under test, and what the soak knows to be true of it.
type world struct {
	t    rig.T
	in   *rig.Install
	rand *rand.Rand

	replicas   []*rig.Registry
	components []*component
	// admin reaches whichever replica is up.
	admin nsregistryv1.AdminServiceClient

	// tenants has every tenant by name, the churning ones too.
	tenants   map[string]*tenant
	churning  []*tenant
	contested []string
	// source is what the copied Secret holds.
	source string
	// marker is relabelled to learn that the leader has caught up.
	marker *tenant
	// judgedUntil is when the last checkpoint judged removals.
	judgedUntil time.Time
	checkpoints int
	// apiServerStarted is when the last outage ended.
	apiServerStarted time.Time

	tally *tally
}

// component is one of the two replicas of a required component.
type component struct {
	*rig.Component
	name string
	// service is its own way to the registries.
	service *rig.Proxy
	// A witness is never killed, so it should hear of each tenant only once.
	witness bool
}

func newWorld(t rig.T, seed uint64) *world {
	r := rig.New(t, cluster.Options{})
	rig.Must(t, r.NeedControllers())
	in := r.Install(t, rig.Options{Stock: true, TLS: true, LeaderElect: true, Values: values})
	w := &world{t: t, in: in, rand: rand.New(rand.NewPCG(seed, 0)), tenants: map[string]*tenant{}, tally: newTally()}
	w.rotateSource(0)
	w.replicas = []*rig.Registry{in.Serve(), in.Serve()}
	// Each Service starts at the other replica, so half of the streams are forwarded.
	addresses := []string{w.replicas[0].Address, w.replicas[1].Address}
	service := func() *rig.Proxy {
		addresses = []string{addresses[1], addresses[0]}
		return rig.NewProxy(t, addresses...)
	}
	w.admin = in.AdminAt(service().Address)

	for _, name := range rig.Required() {
		for _, witness := range []bool{true, false} {
			c := &component{Component: in.NewComponent(name), name: name, service: service(), witness: witness}
			c.Address = c.service.Address
			c.Start()
			w.components = append(w.components, c)
		}
	}

	steady := append(in.Tenants("steady", steadyTenants), in.Static)
	for _, name := range steady {
		w.addTenant(name)
	}
	for _, name := range in.Tenants("churning", churningTenants) {
		w.churning = append(w.churning, w.addTenant(name))
		w.setTeam(w.tenants[name], "red")
	}
	w.contested = in.Tenants("contested", contestedTenants)
	for _, name := range w.contested {
		w.addTenant(name)
	}
	w.marker = w.addTenant(in.Tenant("marker"))
	w.settle()
	for _, name := range steady {
		w.tenants[name].steady = true
	}
	return w
}

func (w *world) addTenant(name string) *tenant {
	w.tenants[name] = &tenant{name: name, exists: true, selected: true}
	return w.tenants[name]
}

// revive restarts the replicas that have exited, as a kubelet would. Only a
// deposed leader has a reason to exit by itself.
func (w *world) revive() {
	for _, replica := range w.replicas {
		if replica.Running() {
			continue
		}
		if code, _ := replica.Wait(w.t.Context()); code > 1 {
			w.tally.note(crash, "a registry exited with code %d:\n%s", code, proc.Tail(replica.Log(), 60))
		}
		replica.Start()
	}
}

// roles waits until exactly one replica leads.
func (w *world) roles() (leader, standby *rig.Registry) {
	leads := func(r *rig.Registry) bool {
		metrics, err := r.Scrape()
		return err == nil && metrics.Sum("nsregistry_leader") == 1
	}
	w.in.Await("one leader", func() error {
		w.revive()
		leader, standby = w.replicas[0], w.replicas[1]
		first, second := leads(leader), leads(standby)
		if first == second {
			return fmt.Errorf("both replicas say %t", first)
		}
		if second {
			leader, standby = standby, leader
		}
		return nil
	})
	return leader, standby
}

// sleep is how long a fault lasts, or the gap before a change.
func (w *world) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.t.Context().Done():
		rig.Must(w.t, w.t.Context().Err())
	}
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rand.Int64N(int64(most-least)))
}
