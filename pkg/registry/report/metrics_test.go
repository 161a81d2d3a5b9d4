package report_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/report"
)

// series returns a counter's values by its label values, in the order of the labels' names.
func series(t *testing.T, registry prometheus.Gatherer, name string) map[string]float64 {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	found := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var values []string
			for _, label := range metric.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == name {
				found[fmt.Sprint(values)] = metric.GetCounter().GetValue()
			}
		}
	}
	return found
}

func TestSeriesLeaveWithTheirPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewRegistry()
		metrics := report.NewMetrics(registry, []lifecycle.Component{{Name: "router"}})
		go metrics.DropGoneParts(t.Context(), func() (lifecycle.Summary, error) {
			return lifecycle.Summary{Parts: []string{"router.stays"}}, nil
		})
		for _, part := range []string{"router", "router.stays", "router.left"} {
			metrics.Count(lifecycle.Notice{Kind: lifecycle.NoticePartFailed, Part: part})
		}
		time.Sleep(2 * time.Second)

		assert.Equal(t, map[string]float64{"[provisioning.access]": 0, "[provisioning.profile]": 0, "[router]": 1, "[router.stays]": 1},
			series(t, registry, "nsregistry_part_failures_total"))
	})
}

func TestContestedWritesNameTheObjectAndTheWriterInFewSeries(t *testing.T) {
	registry := prometheus.NewRegistry()
	metrics := report.NewMetrics(registry, nil)
	contest := func(object, manager string) {
		metrics.Count(lifecycle.Notice{Kind: lifecycle.NoticeWarning, Code: lifecycle.CodeContested, Object: object, Manager: manager})
	}
	contest("RoleBinding team-a/nsregistry-router", "rancher")
	contest("Namespace team-a", "bad\xffname")
	for i := range 1000 {
		contest("RoleBinding team-a/nsregistry-router", fmt.Sprint("writer-", i))
	}
	contest("RoleBinding team-b/nsregistry-router", "rancher")

	found := series(t, registry, "nsregistry_contested_total")
	assert.Len(t, found, 51)
	assert.Equal(t, 2.0, found["[RoleBinding rancher nsregistry-router]"])
	assert.Equal(t, 952.0, found["[other other other]"])
	assert.NotContains(t, fmt.Sprint(found), "team-a")
}
