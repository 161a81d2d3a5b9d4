package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// failover measures how soon a new tenant is served once the leader of many has ended.
func (b bench) failover() {
	count := b.tenants * b.scale
	clean := measure{fmt.Sprintf("%d tenants: a new one served after a clean stop, against a cold start", count), "s", 0.5}
	killed := measure{fmt.Sprintf("%d tenants: a new one served after kill -9, from the Lease's expiry", count), "s", 1}
	b.onStage(false, func(s *stage) {
		p := s.servePair()
		for range b.scale {
			p.burst(s.namespaces(b.tenants))
		}
		var warm, cold time.Duration
		b.interleave(
			func() { warm = p.afterCleanStop() },
			func() { cold = p.afterColdStart() },
			func() {
				b.report.ratio(clean, warm.Seconds(), cold.Seconds())
				b.report.value(killed, p.afterExpiry().Seconds())
			},
		)
	})
}

// pair is served with a second replica, which is down between measurements.
type pair struct {
	*served
	standby *rig.Registry
}

func (s *stage) servePair() *pair {
	replica := func() *rig.Registry {
		r := s.NewRegistry("--leader-elect")
		r.Binary = rig.PlainBinary(s.t, rig.RegistryProgram)
		return r
	}
	p := &pair{served: &served{stage: s, registry: replica(), active: 1}, standby: replica()}
	p.registry.Start()
	service := rig.NewProxy(s.t, p.registry.Address, p.standby.Address)
	for _, name := range rig.Required() {
		component := s.NewComponent(name, "--list=")
		component.Address = service.Address
		component.Start()
	}
	s.AwaitActive(s.Static)
	return p
}

// settle waits until the leader has nothing to do.
func (p *pair) settle() {
	p.awaitAnswered(len(rig.Required()))
	p.awaitIdle()
}

func (p *pair) warmStandby() {
	p.settle()
	p.standby.Start()
	p.standby.AwaitReady()
}

// servedBy labels a namespace, and returns when the replica calls it ACTIVE.
func (p *pair) servedBy(replica *rig.Registry, name string) time.Time {
	if replica != p.registry {
		p.registry, p.standby = replica, p.registry
	}
	p.label(name)
	p.Admin = p.AdminAt(replica.Address)
	p.poll(10*time.Millisecond, "a new tenant", func() bool {
		response, err := p.Admin.GetNamespace(p.t.Context(), &nsregistryv1.GetNamespaceRequest{Name: name})
		return err == nil && response.GetNamespace().GetPhase() == rig.Active
	})
	return time.Now()
}

func (p *pair) afterCleanStop() time.Duration {
	name := p.namespaces(1)[0]
	p.warmStandby()
	signalled := time.Now()
	rig.Must(p.t, p.registry.Stop())
	return p.servedBy(p.standby, name).Sub(signalled)
}

func (p *pair) afterColdStart() time.Duration {
	name := p.namespaces(1)[0]
	p.settle()
	rig.Must(p.t, p.registry.Stop())
	started := time.Now()
	p.registry.Start()
	return p.servedBy(p.registry, name).Sub(started)
}

func (p *pair) afterExpiry() time.Duration {
	name := p.namespaces(1)[0]
	p.warmStandby()
	p.registry.Kill()
	lease, err := p.Cluster.Client.CoordinationV1().Leases(p.Namespace).Get(p.t.Context(), p.Name, metav1.GetOptions{})
	rig.Must(p.t, err)
	expiry := lease.Spec.RenewTime.Add(time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second)
	return p.servedBy(p.standby, name).Sub(expiry)
}
