package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestReportEventsMarkTroubleAndRemovalButNotOnboarding(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {strategy: track-only}"})
	quiet := in.Tenant("quiet")
	in.AwaitActive(quiet)

	heal := subscribers.Router.Fail(rig.Match{Name: in.NameOf("a")}, "cannot list\x1b[2J")
	a := in.Tenant("a")
	in.AwaitEvent(a, "Failed")
	subscribers.Router.AwaitCalls(rig.Match{Name: a}, 3)
	heal()
	in.AwaitEvent(a, "Recovered")
	require.NoError(t, in.Cluster.Client.RbacV1().RoleBindings(a).Delete(t.Context(), in.RoleName("fetcher"), metav1.DeleteOptions{}))
	in.AwaitEvent(a, "Repaired")
	in.Unlabel(a)
	in.AwaitEvent(a, "RemovalHeld")
	_, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{a}})
	require.NoError(t, err)
	in.AwaitEvent(a, "Removed")

	events, err := in.Cluster.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + a})
	require.NoError(t, err)
	var seen []string
	messages := map[string]string{}
	for _, event := range events.Items {
		seen = append(seen, fmt.Sprint(event.Type, " ", event.Reason, " x", event.Count))
		messages[event.Reason] = event.Message
	}
	assert.ElementsMatch(t, []string{
		"Warning Failed x1", "Normal Recovered x1", "Normal Repaired x1", "Warning RemovalHeld x1", "Normal Removing x1", "Normal Removed x1",
	}, seen, "each once, however often the part was retried")
	assert.Regexp(t, `router.*cannot list\\x1b\[2J`, messages["Failed"])
	assert.Contains(t, messages["Repaired"], in.RoleName("fetcher"))
	assert.Contains(t, messages["RemovalHeld"], "approve-removals "+a)

	// Events are written in order, so one for these would have come before those above.
	assert.Empty(t, in.EventReasons(quiet))
	assert.Empty(t, in.EventReasons(in.Static))

	listed := rig.Run(t, proc.Command{Path: rig.Tool(t, "kubectl"), Args: []string{
		"--kubeconfig", in.Cluster.Kubeconfig, "--cache-dir", t.TempDir(), "-n", corev1.NamespaceDefault, "events", "--for", "namespace/" + a,
	}})
	assert.Contains(t, listed.Stdout, "RemovalHeld", listed.Stderr)
}

// reportAwaitMetrics waits until the given series have these values at one moment.
func reportAwaitMetrics(in *rig.Install, registry *rig.Registry, want rig.Metrics) (scraped rig.Metrics) {
	in.Await("the metrics", func() (err error) {
		if scraped, err = registry.Scrape(); err != nil {
			return err
		}
		for _, series := range slices.Sorted(maps.Keys(want)) {
			if got, ok := scraped[series]; !ok || got != want[series] {
				return fmt.Errorf("%s is %v (present: %t), want %v", series, got, ok, want[series])
			}
		}
		return nil
	})
	return scraped
}

func TestReportMetricsFollowATenantsLife(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: "removal: {strategy: track-only}"})
	heal := subscribers.Router.Fail(rig.Match{Name: in.NameOf("bad")}, "no")
	good, bad := in.Tenant("good"), in.Tenant("bad")
	in.AwaitActive(good)
	in.Unlabel(good)
	subscribers.Router.AwaitCalls(rig.Match{Name: bad}, 3)

	scraped := reportAwaitMetrics(in, registry, rig.Metrics{
		`nsregistry_namespaces{phase="active"}`:                      2,
		`nsregistry_namespaces{phase="failed"}`:                      1,
		`nsregistry_namespaces{phase="removed"}`:                     0,
		`nsregistry_events_total{component="router",type="add"}`:     3,
		`nsregistry_reconcile_attempts_total{part="executor"}`:       3,
		`nsregistry_part_failures_total{part="executor"}`:            0,
		`nsregistry_part_failures_total{part="provisioning.access"}`: 0,
		`nsregistry_subscribers{component="router"}`:                 1,
		`nsregistry_held_removals`:                                   1,
		`nsregistry_holds{code="removal_held"}`:                      1,
		`nsregistry_onboarding_seconds_count`:                        2,
		`nsregistry_leader`:                                          1,
	})
	assert.GreaterOrEqual(t, scraped[`nsregistry_part_failures_total{part="router"}`], 2.0)
	assert.GreaterOrEqual(t, scraped[`nsregistry_events_total{component="router",type="resync"}`], 2.0)
	assert.GreaterOrEqual(t, scraped[`nsregistry_reconcile_attempts_total{part="provisioning.access"}`], 3.0)
	assert.Positive(t, scraped["nsregistry_onboarding_seconds_sum"])
	assert.Positive(t, scraped.Sum("workqueue_adds_total"))
	assert.Equal(t, 3.0, scraped.Sum("grpc_server_started_total", `grpc_method="Subscribe"`))
	for series := range scraped {
		assert.NotContains(t, series, in.Name+"-", "no series is labelled by tenant")
	}

	heal()
	_, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{good}})
	require.NoError(t, err)
	in.AwaitRemoved(good)
	in.AwaitActive(bad)
	subscribers.Executor.Stop()
	reportAwaitMetrics(in, registry, rig.Metrics{
		`nsregistry_namespaces{phase="active"}`:                     2,
		`nsregistry_namespaces{phase="failed"}`:                     0,
		`nsregistry_namespaces{phase="removed"}`:                    1,
		`nsregistry_events_total{component="router",type="remove"}`: 1,
		`nsregistry_subscribers{component="executor"}`:              0,
		`nsregistry_held_removals`:                                  0,
		`nsregistry_onboarding_seconds_count`:                       3,
	})
}

// reportLogLine is the fields that operators' queries rely on.
type reportLogLine struct {
	Level, Msg, Namespace, Part, Error string
	Live                               int `json:"live_namespaces"`
}

// reportAwaitLog waits for a line, and returns all lines so far, each of which must be JSON.
func reportAwaitLog(t *testing.T, registry *rig.Registry, wanted reportLogLine) (lines []reportLogLine) {
	t.Helper()
	rig.Await(t, fmt.Sprintf("the log line %+v", wanted), func() error {
		lines = nil
		for text := range strings.Lines(registry.Log()) {
			var line reportLogLine
			if err := json.Unmarshal([]byte(text), &line); err != nil {
				return fmt.Errorf("%q: %w", text, err)
			}
			lines = append(lines, line)
		}
		if !slices.Contains(lines, wanted) {
			return fmt.Errorf("it is not among %d lines", len(lines))
		}
		return nil
	})
	return lines
}

func TestReportLogTellsATenantsStory(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	reportAwaitLog(t, registry, reportLogLine{Level: "info", Msg: "summary", Live: 1})

	heal := subscribers.Router.Fail(rig.Match{Name: in.NameOf("a")}, "cannot list")
	a := in.Tenant("a")
	in.AwaitPhase(a, rig.Failed)
	heal()
	in.AwaitActive(a)
	reportAwaitLog(t, registry, reportLogLine{Level: "info", Msg: "summary", Live: 2})
	_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{Name: a})
	require.NoError(t, err)
	reportAwaitLog(t, registry, reportLogLine{Level: "info", Msg: "resync finished", Namespace: a})
	in.Unlabel(a)
	lines := reportAwaitLog(t, registry, reportLogLine{Level: "info", Msg: "removed", Namespace: a})

	lines = slices.DeleteFunc(lines, func(line reportLogLine) bool { return line.Namespace != a })
	for _, want := range []reportLogLine{
		{Level: "info", Msg: "discovered"},
		{Level: "info", Msg: "registration started"},
		{Level: "info", Msg: "part succeeded", Part: "provisioning.access"},
		{Level: "info", Msg: "part succeeded", Part: "executor"},
		{Level: "warn", Msg: "part failed", Part: "router"},
		{Level: "info", Msg: "part succeeded", Part: "router"},
		{Level: "info", Msg: "active"},
		{Level: "info", Msg: "resync started"},
		{Level: "info", Msg: "resync finished"},
		{Level: "info", Msg: "deregistering"},
		{Level: "info", Msg: "removed"},
	} {
		at := slices.IndexFunc(lines, func(line reportLogLine) bool {
			return line.Level == want.Level && line.Msg == want.Msg && line.Part == want.Part
		})
		require.GreaterOrEqual(t, at, 0, "%+v is not next among %+v", want, lines)
		if want.Level == "warn" {
			assert.Contains(t, lines[at].Error, "cannot list")
		}
		lines = lines[at+1:]
	}
}

func TestReportSeriesLeaveWithTheirPart(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	series := func() float64 { return registry.Metric("nsregistry_reconcile_attempts_total", `part="router.own`) }
	for i := range 20 {
		passing := in.Subscribe("router", fmt.Sprint("own", i))
		require.Positive(t, series())
		passing.Stop()
	}
	in.Await("their series to go", func() error {
		if left := series(); left > 0 {
			return fmt.Errorf("they still count %v", left)
		}
		return nil
	})
}

func TestReportNamesSuspensionsAndContestedObjects(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	suspended, contested := in.Marker(), in.Marker()
	in.SetLabel(suspended, config.LabelSuspended, "true")
	hostile := in.Cluster.StartHostileController(t.Context(), cluster.HostileOptions{
		Resource: rbacv1.SchemeGroupVersion.WithResource("rolebindings"), Namespace: contested, Name: in.RoleName("router"), Edit: cluster.AddSubject,
	})
	defer hostile.Stop()

	in.AwaitEvent(suspended, "Suspended")
	in.AwaitEvent(contested, "Contested")
	reportAwaitMetrics(in, registry, rig.Metrics{
		`nsregistry_namespaces{phase="suspended"}`: 1,
		`nsregistry_warnings{code="contested"}`:    1,
		`nsregistry_holds{code="deletions_held"}`:  0,
		fmt.Sprintf(`nsregistry_contested_total{kind="RoleBinding",manager=%q,name=%q}`, cluster.HostileManager, in.RoleName("router")): 1,
	})
	in.SetLabel(suspended, config.LabelSuspended, "")
	in.AwaitEvent(suspended, "Resumed")
}
