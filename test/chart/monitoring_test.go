package chart_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const everyMonitor = "monitoring: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}"

type query struct {
	Expr string `json:"expr"`
	// Format is "table" in the dashboard's table of tenants, whose columns have names as their RefID.
	Format string `json:"format"`
	RefID  string `json:"refId"`
}

func specOf(t *testing.T, objects cluster.Objects, kind string) []byte {
	t.Helper()
	spec, err := json.Marshal(get[unstructured.Unstructured](t, objects, kind, "").Object["spec"])
	require.NoError(t, err)
	return spec
}

func alertQueries(t *testing.T, objects cluster.Objects) (queries []query) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []query } }
	require.NoError(t, json.Unmarshal(specOf(t, objects, "PrometheusRule"), &file))
	for _, group := range file.Groups {
		queries = append(queries, group.Rules...)
	}
	require.NotEmpty(t, queries)
	return queries
}

func dashboardQueries(t *testing.T, objects cluster.Objects, release string) (queries []query) {
	t.Helper()
	var dashboard struct{ Panels []struct{ Targets []query } }
	content := get[corev1.ConfigMap](t, objects, "ConfigMap", release+"-dashboard").Data["nsregistry.json"]
	require.NoError(t, json.Unmarshal([]byte(content), &dashboard))
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	require.NotEmpty(t, queries)
	return queries
}

// promtool runs beside a rules.yaml of the given content.
func promtool(t *testing.T, rules []byte, args ...string) {
	t.Helper()
	program, err := cluster.Tool("promtool")
	require.NoError(t, err, "hack/promtool.sh installs promtool")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	objects, err := cluster.Render(t.Context(), cluster.Chart{Release: "second", Values: []string{everyMonitor}})
	require.NoError(t, err)
	rules := specOf(t, objects, "PrometheusRule")
	promtool(t, rules, "check", "rules", "--lint-fatal", "rules.yaml")
	promtool(t, rules, "test", "rules", "alerts_test.yaml")
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, q := range dashboardQueries(t, render(t, everyMonitor), "nsregistry") {
		rules = fmt.Appendf(rules, "  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(q.Expr, "$__rate_interval", "1m"))
	}
	promtool(t, rules, "check", "rules", "rules.yaml")
}

func TestDashboardHasTheFiguresOfEachTenant(t *testing.T) {
	t.Parallel()
	variables := strings.NewReplacer("$__rate_interval", "2m", "$job", "nsregistry")
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for _, q := range dashboardQueries(t, render(t, everyMonitor), "nsregistry") {
		if q.Format == "table" {
			rules = fmt.Appendf(rules, "  - {record: %s, expr: %q}\n", q.RefID, variables.Replace(q.Expr))
		}
	}
	promtool(t, rules, "test", "rules", "tenants_test.yaml")
}

func TestServiceMonitorFindsTheMetricsPort(t *testing.T) {
	t.Parallel()
	objects := render(t, everyMonitor)
	var monitor struct {
		Selector  struct{ MatchLabels labels.Set }
		Endpoints []struct{ Port string }
	}
	require.NoError(t, json.Unmarshal(specOf(t, objects, "ServiceMonitor"), &monitor))
	service := get[corev1.Service](t, objects, "Service", "nsregistry")
	assert.Subset(t, service.Labels, map[string]string(monitor.Selector.MatchLabels))
	ports := map[string]int32{}
	for _, port := range service.Spec.Ports {
		ports[port.Name] = port.Port
	}
	require.Len(t, monitor.Endpoints, 1)
	assert.EqualValues(t, 8080, ports[monitor.Endpoints[0].Port])
}

var (
	// Every selector names the job, so every metric is followed by braces.
	selectorPattern = regexp.MustCompile(`(\w+)\{job="[^"]*"([^}]*)\}`)
	matcherPattern  = regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`by \(([^)]*)\)`)
)

func TestEveryQueriedSeriesExists(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	_, registry, _ := serve(t, "")
	metrics, err := registry.Scrape()
	require.NoError(t, err)

	objects := render(t, everyMonitor)
	for _, q := range append(alertQueries(t, objects), dashboardQueries(t, objects, "nsregistry")...) {
		if q.Format == "table" {
			continue // These series are not the registry's.
		}
		selectors := selectorPattern.FindAllStringSubmatch(q.Expr, -1)
		assert.NotEmpty(t, selectors, q.Expr)
		for _, selector := range selectors {
			metric := selector[1]
			assertSeries(t, metrics, metric, "")
			for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
				for value := range strings.SplitSeq(matcher[2], "|") {
					assertSeries(t, metrics, metric, fmt.Sprintf("%s=%q", matcher[1], value))
				}
			}
			for _, grouping := range groupingPattern.FindAllStringSubmatch(q.Expr, -1) {
				for label := range strings.SplitSeq(grouping[1], ", ") {
					if label != "job" {
						assertSeries(t, metrics, metric, label+"=")
					}
				}
			}
		}
	}
}

func assertSeries(t *testing.T, metrics rig.Metrics, metric, label string) {
	t.Helper()
	for series := range metrics {
		if name, has, _ := strings.Cut(series, "{"); name == metric && strings.Contains(has, label) {
			return
		}
	}
	t.Errorf("the registry exposes no %s{%s}", metric, label)
}

// An alert on a component that never connected needs its series to exist at zero.
func TestAbsentComponentHasASeries(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	_, registry, _ := serve(t, "components: {timer: {enabled: true}}")
	metrics, err := registry.Scrape()
	require.NoError(t, err)
	assert.Subset(t, metrics, rig.Metrics{`nsregistry_subscribers{component="timer"}`: 0})
}
