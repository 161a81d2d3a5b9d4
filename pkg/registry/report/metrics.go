package report

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

const (
	dropPartsEvery = time.Second
	// maxContestedSeries bounds labels that other writers choose. The rest count as "other".
	maxContestedSeries = 50
	maxLabelBytes      = 128
)

// Metrics counts what the state machine does. No metric is labelled by tenant.
type Metrics struct {
	events, attempts, failures, contested *prometheus.CounterVec
	onboarding                            prometheus.Histogram
	// lasting holds the parts whose series stay even with no instance.
	lasting []string

	mu              sync.Mutex
	parts           sets.Set[string]
	contestedSeries sets.Set[[3]string]
}

// NewMetrics registers the counters, each at zero so that its first rise shows in a rate.
func NewMetrics(registerer prometheus.Registerer, components []lifecycle.Component) *Metrics {
	factory := promauto.With(registerer)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		events:    counter("nsregistry_events_total", "Events sent to subscribers.", "type", "component"),
		attempts:  counter("nsregistry_reconcile_attempts_total", "Attempts at a part: provisioning passes, and events sent to a subscriber part.", "part"),
		failures:  counter("nsregistry_part_failures_total", "Attempts at a part that failed or timed out.", "part"),
		contested: counter("nsregistry_contested_total", "Times that another writer was found to keep changing an object of ours.", "kind", "name", "manager"),
		onboarding: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "nsregistry_onboarding_seconds",
			Help:    "Time from seeing a namespace selected to its first ACTIVE.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300},
		}),
		lasting:         []string{lifecycle.PartAccess, lifecycle.PartProfile},
		parts:           sets.New[string](),
		contestedSeries: sets.New[[3]string](),
	}
	for _, component := range components {
		m.lasting = append(m.lasting, component.Name)
		for _, typ := range []delivery.EventType{delivery.EventAdd, delivery.EventResync, delivery.EventRemove} {
			m.events.WithLabelValues(typ.String(), component.Name)
		}
	}
	for _, part := range m.lasting {
		m.attempts.WithLabelValues(part)
		m.failures.WithLabelValues(part)
	}
	return m
}

// Count counts a notice.
func (m *Metrics) Count(notice lifecycle.Notice) {
	switch {
	case notice.Kind == lifecycle.NoticePartAttempted:
		m.countPart(m.attempts, notice.Part)
	case notice.Kind == lifecycle.NoticePartFailed:
		m.countPart(m.failures, notice.Part)
	case notice.Kind == lifecycle.NoticeWarning && notice.Code == lifecycle.CodeContested:
		m.countContested(notice.Object, notice.Manager)
	case notice.Took > 0:
		m.onboarding.Observe(notice.Took.Seconds())
	}
}

// Sent counts events sent to a component.
func (m *Metrics) Sent(component string, events []delivery.Event) {
	for _, event := range events {
		m.events.WithLabelValues(event.Type.String(), component).Inc()
		m.countPart(m.attempts, delivery.PartName(component, event.Part))
	}
}

func (m *Metrics) countPart(counter *prometheus.CounterVec, part string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parts.Insert(part)
	counter.WithLabelValues(part).Inc()
}

// countContested takes an object as "Kind namespace/name" or "Namespace name", and leaves out the tenant.
func (m *Metrics) countContested(object, manager string) {
	kind, rest, _ := strings.Cut(object, " ")
	_, name, _ := strings.Cut(rest, "/")
	labels := [3]string{kind, name, text.Line(manager, maxLabelBytes)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.contestedSeries.Has(labels) && m.contestedSeries.Len() >= maxContestedSeries {
		labels = [3]string{"other", "other", "other"}
	}
	m.contestedSeries.Insert(labels)
	m.contested.WithLabelValues(labels[:]...).Inc()
}

// DropGoneParts deletes the series of parts whose last instance has left, until ctx ends.
func (m *Metrics) DropGoneParts(ctx context.Context, summarize func() (lifecycle.Summary, error)) {
	wait.Until(func() {
		summary, err := summarize()
		if err != nil {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		for part := range m.parts.Difference(sets.New(slices.Concat(m.lasting, summary.Parts)...)) {
			m.parts.Delete(part)
			m.attempts.DeleteLabelValues(part)
			m.failures.DeleteLabelValues(part)
		}
	}, dropPartsEvery, ctx.Done())
}
