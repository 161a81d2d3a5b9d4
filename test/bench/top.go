package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/top"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const podsOfATenant = 3

// top times the command with tenants that each have a quota, pods and one route in use.
func (b bench) top() {
	b.onStage(false, func(s *stage) {
		tenants := s.namespaces(b.tenants)
		s.each(tenants, s.addWorkload)
		onCall := cluster.Account{Namespace: s.Namespace, Name: "on-call"}
		front := s.NewKubeProxyFor(onCall)
		for _, bind := range []string{"clusterrolebinding on-call --clusterrole", "rolebinding on-call --namespace fission --role"} {
			s.mustRun(rig.Tool(s.t, "kubectl"), s.Cluster.Kubeconfig, "create "+bind+" nsregistry-top --user "+onCall.User())
		}
		rig.Must(s.t, s.Cluster.AwaitRBAC(s.t.Context()))
		for pod, metrics := range map[string]*prometheus.Registry{
			"router-1": routerMetrics(tenants), "router-2": routerMetrics(tenants), "executor-1": executorMetrics(tenants),
		} {
			component, _, _ := strings.Cut(pod, "-")
			rig.Must(s.t, s.AddRunningPod(s.FissionNamespace, pod, rig.Labels{fission.LabelComponent: component}, corev1.ConditionTrue))
			front.ServePod(pod, promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
		}

		binary := rig.PlainBinary(s.t, rig.RegistryProgram)
		for range b.pairs {
			var output string
			took := timed(func() { output = s.mustRun(binary, front.Kubeconfig, "top --output json") })
			var report top.Report
			rig.Must(s.t, json.Unmarshal([]byte(output), &report))
			if len(report.Tenants) != b.tenants || len(report.Gaps) > 0 {
				s.t.Fatalf("top has %d tenants, and the gaps %v", len(report.Tenants), report.Gaps)
			}
			b.report.value(measure{fmt.Sprintf("top with %d tenants", b.tenants), "s", 2}, took.Seconds())
		}
	})
}

func (s *stage) mustRun(program, kubeconfig, args string) string {
	result := rig.Run(s.t, proc.Command{Path: program, Args: strings.Fields(args), Env: []string{"KUBECONFIG=" + kubeconfig}})
	if result.Code != 0 {
		s.t.Fatalf("%s: %s", args, result.Stderr)
	}
	return result.Stdout
}

// addWorkload also sets the condition, which is all that top needs of the registry.
func (s *stage) addWorkload(tenant string) error {
	for i := range podsOfATenant {
		if err := s.AddRunningPod(tenant, fmt.Sprint("pool-", i), rig.Labels{fission.LabelExecutorType: fission.PoolManager}, corev1.ConditionTrue); err != nil {
			return err
		}
	}
	core, ctx := s.Cluster.Client.CoreV1(), s.t.Context()
	_, err := core.ResourceQuotas(tenant).Create(ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = core.Namespaces().UpdateStatus(ctx, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: tenant},
		Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive, Conditions: []corev1.NamespaceCondition{
			{Type: corev1.NamespaceConditionType(s.ConditionType), Status: corev1.ConditionTrue, Reason: "Active"},
		}},
	}, metav1.UpdateOptions{})
	return err
}

// routerMetrics has as many series for each route as Fission 1.27's router: four counters or gauges, and two histograms.
func routerMetrics(tenants []string) *prometheus.Registry {
	return series(tenants, []string{fission.MetricCalls, fission.MetricErrors, "requests_total", "in_flight_total"}, "overhead_seconds", "duration_seconds")
}

func executorMetrics(tenants []string) *prometheus.Registry {
	return series(tenants, []string{fission.MetricColdStarts}, "running_seconds")
}

func series(tenants, counters []string, histograms ...string) *prometheus.Registry {
	registry, labels := prometheus.NewRegistry(), []string{fission.MetricNamespace, "function_name", "path", "method", "code"}
	values := func(tenant string) []string { return []string{tenant, "hello", "/" + tenant + "/hello", "GET", "200"} }
	for _, name := range counters {
		counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name}, labels)
		registry.MustRegister(counter)
		for _, tenant := range tenants {
			counter.WithLabelValues(values(tenant)...).Inc()
		}
	}
	for _, name := range histograms {
		histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name}, labels)
		registry.MustRegister(histogram)
		for _, tenant := range tenants {
			histogram.WithLabelValues(values(tenant)...).Observe(0.01)
		}
	}
	return registry
}
