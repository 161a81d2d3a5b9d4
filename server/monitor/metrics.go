package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
)

// Metrics is all that /metrics shows.
type Metrics struct {
	// Replica is shown always.
	Replica *prometheus.Registry
	// Leader is shown only by the leader: a standby's zeros would read as no
	// tenants and no subscribers.
	Leader *prometheus.Registry

	election *leader.Election
}

// NewMetrics starts with the process's metrics and nsregistry_leader.
func NewMetrics(election *leader.Election) *Metrics {
	m := &Metrics{Replica: prometheus.NewRegistry(), Leader: prometheus.NewRegistry(), election: election}
	m.Replica.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "nsregistry_leader",
			Help: "1 while this replica leads and has renewed its Lease in time, else 0.",
		}, func() float64 {
			if election.Leading() {
				return 1
			}
			return 0
		}),
	)
	return m
}

// Gather implements prometheus.Gatherer.
func (m *Metrics) Gather() ([]*dto.MetricFamily, error) {
	if !m.election.Term().Ours {
		return m.Replica.Gather()
	}
	return prometheus.Gatherers{m.Replica, m.Leader}.Gather()
}
