package report

import (
	"maps"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// summaryCollector reads its gauges at each scrape, so they cannot drift from the API.
type summaryCollector struct {
	summarize                                      func() (lifecycle.Summary, error)
	namespaces, subscribers, held, holds, warnings *prometheus.Desc
}

// NewSummaryCollector returns gauges that are absent while summarize fails, as
// it does on a standby.
func NewSummaryCollector(summarize func() (lifecycle.Summary, error)) prometheus.Collector {
	return summaryCollector{
		summarize:   summarize,
		namespaces:  prometheus.NewDesc("nsregistry_namespaces", "Namespaces with a record.", []string{"phase"}, nil),
		subscribers: prometheus.NewDesc("nsregistry_subscribers", "Connected replicas.", []string{"component"}, nil),
		held:        prometheus.NewDesc("nsregistry_held_removals", "Namespaces whose removal, suspension or deletion of objects awaits approval.", nil, nil),
		holds:       prometheus.NewDesc("nsregistry_holds", "Namespaces that await approval, by what is held.", []string{"code"}, nil),
		warnings:    prometheus.NewDesc("nsregistry_warnings", "Faults that stand, and do not stop their tenant from being served.", []string{"code"}, nil),
	}
}

func (c summaryCollector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.namespaces, c.subscribers, c.held, c.holds, c.warnings} {
		descs <- desc
	}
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
	for _, code := range []lifecycle.Code{lifecycle.CodeRemovalHeld, lifecycle.CodeSuspensionHeld, lifecycle.CodeDeletionsHeld} {
		gauge(c.holds, summary.HeldBy[code], strings.ToLower(string(code)))
	}
	// One series is always there, so that a dashboard shows zero and not a gap.
	warnings := map[lifecycle.Code]int{lifecycle.CodeContested: 0}
	maps.Copy(warnings, summary.Warnings)
	for code, count := range warnings {
		gauge(c.warnings, count, strings.ToLower(string(code)))
	}
}
