package report

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/fission-nsregistry/nsregistry/pkg/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// Metrics counts what the state machine does. No metric is labelled by tenant.
type Metrics struct {
	events     *prometheus.CounterVec
	attempts   *prometheus.CounterVec
	failures   *prometheus.CounterVec
	onboarding prometheus.Histogram
}

// NewMetrics registers the counters, each at zero so that its first rise shows in a rate.
func NewMetrics(registerer prometheus.Registerer, components []lifecycle.Component) *Metrics {
	factory := promauto.With(registerer)
	m := &Metrics{
		events: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "nsregistry_events_total",
			Help: "Events sent to subscribers.",
		}, []string{"type", "component"}),
		attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "nsregistry_reconcile_attempts_total",
			Help: "Attempts at a part: provisioning passes, and events sent to a subscriber part.",
		}, []string{"part"}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "nsregistry_part_failures_total",
			Help: "Attempts at a part that failed or timed out.",
		}, []string{"part"}),
		onboarding: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "nsregistry_onboarding_seconds",
			Help:    "Time from seeing a namespace selected to its first ACTIVE.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300},
		}),
	}
	parts := []string{lifecycle.PartAccess, lifecycle.PartProfile}
	for _, component := range components {
		parts = append(parts, component.Name)
		for _, typ := range []delivery.EventType{delivery.EventAdd, delivery.EventResync, delivery.EventRemove} {
			m.events.WithLabelValues(typ.String(), component.Name)
		}
	}
	for _, part := range parts {
		m.attempts.WithLabelValues(part)
		m.failures.WithLabelValues(part)
	}
	return m
}

// Count counts a notice.
func (m *Metrics) Count(notice lifecycle.Notice) {
	switch {
	case notice.Kind == lifecycle.NoticePartAttempted:
		m.attempts.WithLabelValues(notice.Part).Inc()
	case notice.Kind == lifecycle.NoticePartFailed:
		m.failures.WithLabelValues(notice.Part).Inc()
	case notice.Took > 0:
		m.onboarding.Observe(notice.Took.Seconds())
	}
}

// Sent counts events sent to a component.
func (m *Metrics) Sent(component string, events []delivery.Event) {
	for _, event := range events {
		m.events.WithLabelValues(event.Type.String(), component).Inc()
		m.attempts.WithLabelValues(delivery.PartName(component, event.Part)).Inc()
	}
}

// summaryCollector reads its gauges at each scrape, so they cannot drift from the API.
type summaryCollector struct {
	summarize                     func() (lifecycle.Summary, error)
	namespaces, subscribers, held *prometheus.Desc
}

// NewSummaryCollector returns gauges that are absent while summarize fails, as
// it does on a standby.
func NewSummaryCollector(summarize func() (lifecycle.Summary, error)) prometheus.Collector {
	return summaryCollector{
		summarize:   summarize,
		namespaces:  prometheus.NewDesc("nsregistry_namespaces", "Namespaces with a record.", []string{"phase"}, nil),
		subscribers: prometheus.NewDesc("nsregistry_subscribers", "Connected replicas.", []string{"component"}, nil),
		held:        prometheus.NewDesc("nsregistry_held_removals", "Namespaces whose removal awaits approval.", nil, nil),
	}
}

func (c summaryCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- c.namespaces
	descs <- c.subscribers
	descs <- c.held
}

func (c summaryCollector) Collect(metrics chan<- prometheus.Metric) {
	summary, err := c.summarize()
	if err != nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, phase := range lifecycle.Phases() {
		gauge(c.namespaces, summary.Phases[phase], string(phase))
	}
	for _, component := range summary.Components {
		gauge(c.subscribers, component.Replicas, component.Name)
	}
	gauge(c.held, len(summary.Held))
}
