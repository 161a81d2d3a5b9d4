package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/top"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// TestFission in test/fission reads the metrics of Fission's real pods.
func TestTop(t *testing.T) {
	cluster.SkipIfShort(t)
	tm := newTeam(t)
	onCall := tm.person("on-call", "")
	for _, right := range []string{"get on configmaps", "list on namespaces"} {
		refusal, command, _ := strings.Cut(onCall.exits(2, tm.args("top")...).Stderr, "; ask an administrator to run: kubectl ")
		require.Contains(t, refusal, "lacks "+right)
		tm.admin(command)
		require.NoError(t, tm.Cluster.AwaitRBAC(t.Context()))
	}
	for pod, component := range map[string]string{"router-1": "router", "router-2": "router", "storagesvc-1": "storagesvc"} {
		require.NoError(t, tm.AddRunningPod(tm.FissionNamespace, pod, rig.Labels{"svc": component}, corev1.ConditionTrue))
	}
	require.NoError(t, tm.AddRunningPod(tm.tenant, "ready", rig.Labels{"executorType": "poolmgr"}, corev1.ConditionTrue))
	require.NoError(t, tm.AddRunningPod(tm.tenant, "crashing", rig.Labels{"executorType": "newdeploy"}, corev1.ConditionFalse))
	require.NoError(t, tm.AddRunningPod(tm.tenant, "database", nil, corev1.ConditionFalse))
	tm.admin("-n " + tm.tenant + " create quota small --hard pods=4,services=10,services.loadbalancers=0")

	t.Run("says which columns it lacks", func(t *testing.T) {
		var result rig.Result
		tm.Await("the quota to be counted", func() error {
			if result = onCall.exits(0, tm.args("top", "--sort", "quota", "--limit", "2")...); !strings.Contains(result.Stdout, "75%") {
				return fmt.Errorf("top shows:\n%s", result.Stdout)
			}
			return nil
		})
		assert.Regexp(t, `^TENANT .*\n`+tm.tenant+` +Active +\? +\? +\? +2 +1 +75% of pods\n`+tm.other+` .* 0 +0 +-\n… and 1 more`, result.Stdout)
		assert.Contains(t, result.Stderr, "Missing: calls, errors. cannot read the metrics of the pod router-1")
		assert.Contains(t, result.Stderr, "Missing: cold-starts. no executor is running")
		assert.Contains(t, onCall.exits(2, tm.args("top", "--sort", "size")...).Stderr, "use one of calls, errors, cold-starts")
	})

	t.Run("its role reads only metrics", func(t *testing.T) {
		get := func(path string) string {
			return kubectlWith(t, strings.TrimPrefix(onCall.env[0], "KUBECONFIG="), "get", "--raw", "/api/v1/namespaces/"+tm.FissionNamespace+"/pods/"+path).Stderr
		}
		// A request that is admitted fails later, since the pod has no address.
		assert.Contains(t, get("router-1:8080/proxy/metrics"), "address not allowed")
		for _, path := range []string{"router-1:8889/proxy/metrics", "router-1:8080/proxy/debug", "router-1/proxy/metrics", "storagesvc-1:8080/proxy/metrics"} {
			assert.Contains(t, get(path), "reads only the metrics", path)
		}
	})

	t.Run("ranks by rate, with one router hanging", func(t *testing.T) {
		front := tm.NewKubeProxyFor(cluster.Account{Namespace: tm.Static, Name: "on-call"})
		var scrapes atomic.Int64
		front.ServePod("router-1", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			n := scrapes.Add(1)
			fmt.Fprintf(w, "fission_function_calls_total{function_namespace=%q} %d\n", tm.tenant, 1_000_000+n)
			fmt.Fprintf(w, "fission_function_errors_total{function_namespace=%q} %d\n", tm.tenant, n)
			fmt.Fprintf(w, "fission_function_calls_total{path=%q,function_namespace=%q} %d\n", `/",function_namespace="x`, tm.other, 100*n)
		}))
		front.Hold(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "router-2") })
		cli := cliWithKubeconfig(t, front.Kubeconfig)

		var report top.Report
		require.NoError(t, json.Unmarshal([]byte(cli.ok(tm.args("top", "-o", "json", "--request-timeout", "3s")...)), &report))
		require.Len(t, report.Tenants, 3)
		assert.Equal(t, tm.other, report.Tenants[0].Name)
		assert.InEpsilon(t, 100**report.Tenants[1].CallsPerSecond, *report.Tenants[0].CallsPerSecond, 1e-9)
		assert.Nil(t, report.Tenants[0].ColdStarts)
		require.Len(t, report.Gaps, 2)
		assert.True(t, report.Gaps[0].Partial)
		assert.Contains(t, report.Gaps[0].Error, "router-2")

		tm.admin("-n " + tm.FissionNamespace + " delete pod router-2")
		watch := cli.start(tm.Install, tm.args("top", "--watch", "--interval", "10ms", "--sort", "errors")...)
		cliAwaitOutput(tm.Install, watch, `(?s)(QUOTA\n`+tm.tenant+` .*){2}`)
		assert.NoError(t, watch.Stop())
	})
}
