// Package top ranks tenants by their load and their trouble. It reads Fission's own
// metrics and the API server, and needs neither Prometheus nor a running registry.
//
// It is one of the service's own parts, not an API for other programs.
package top

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// Column is a value of --sort.
type Column string

// The values of Column.
const (
	Calls      Column = "calls"
	Errors     Column = "errors"
	ColdStarts Column = "cold-starts"
	Pods       Column = "pods"
	Unready    Column = "unready"
	Quota      Column = "quota"
)

// Columns are in the order of the table.
var Columns = []Column{Calls, Errors, ColdStarts, Pods, Unready, Quota}

// Row is one tenant. A figure is nil if its source is down.
type Row struct {
	Name            string   `json:"name"`
	CallsPerSecond  *float64 `json:"callsPerSecond"`
	ErrorsPerSecond *float64 `json:"errorsPerSecond"`
	// ColdStarts counts from the executor's start: they are too rare for a rate over a second.
	ColdStarts  *float64 `json:"coldStarts"`
	Pods        *float64 `json:"pods"`
	UnreadyPods *float64 `json:"unreadyPods"`
	// QuotaPercent is that of the fullest resource, QuotaResource. That is empty without a quota.
	QuotaPercent  *float64            `json:"quotaPercent"`
	QuotaResource corev1.ResourceName `json:"quotaResource"`
	// State is the reason of the tenant's condition.
	State string `json:"state"`
}

// Gap is a source that did not answer.
type Gap struct {
	Columns []Column `json:"columns"`
	// Partial is true if other pods did answer, so that the figures are there but may be too low.
	Partial bool   `json:"partial"`
	Error   string `json:"error"`
}

// Report has every tenant, the highest first.
type Report struct {
	Tenants []Row `json:"tenants"`
	Gaps    []Gap `json:"gaps"`
}

// Meter measures one install, again and again.
type Meter struct {
	Cluster  *remote.Cluster
	Settings remote.Settings
	// Timeout bounds each request, so that a source that hangs costs only its columns.
	Timeout time.Duration

	// routers holds each router's last sample, from which the next rate is taken.
	routers map[types.UID]sample
}

// byNamespace is one column.
type byNamespace = map[string]float64

// reading is what one source gave. It has no entry for a column that it lacks.
type reading struct {
	figures map[Column]byNamespace
	gaps    []Gap
}

func failed(err error, columns ...Column) reading {
	return reading{gaps: []Gap{{Columns: columns, Error: remote.WithFix(err).Error()}}}
}

// cached lets the API server answer from its cache, which takes a fraction of the time.
func cached(selector string) metav1.ListOptions {
	return metav1.ListOptions{ResourceVersion: "0", LabelSelector: selector}
}

// Measure takes a second at first. Later calls give the rates since the call before.
// It fails only if it cannot list the tenants.
func (m *Meter) Measure(ctx context.Context, order Column) (*Report, error) {
	var (
		sources  sync.WaitGroup
		readings [4]reading
		fullest  map[string]corev1.ResourceName
	)
	ctx, cancel := context.WithCancel(ctx)
	defer sources.Wait()
	defer cancel()
	sources.Go(func() { readings[0] = m.readRouters(ctx) })
	sources.Go(func() { readings[1] = m.readExecutors(ctx) })
	sources.Go(func() { readings[2] = m.readPods(ctx) })
	sources.Go(func() { readings[3], fullest = m.readQuotas(ctx) })
	namespaces, err := list(ctx, m, "namespaces", m.Cluster.Client.CoreV1().Namespaces().List, cached(""))
	if err != nil {
		return nil, err
	}
	sources.Wait()

	report, figures := &Report{Tenants: []Row{}, Gaps: []Gap{}}, map[Column]byNamespace{}
	for _, r := range readings {
		report.Gaps = append(report.Gaps, r.gaps...)
		maps.Copy(figures, r.figures)
	}
	for i, namespace := range namespaces.Items {
		if condition := m.Settings.Condition(&namespaces.Items[i]); condition != nil {
			row := m.row(namespace.Name, figures)
			row.QuotaResource, row.State = fullest[namespace.Name], condition.Reason
			report.Tenants = append(report.Tenants, row)
		}
	}
	rank(report.Tenants, order)
	return report, ctx.Err()
}

func (m *Meter) row(tenant string, figures map[Column]byNamespace) Row {
	sum := func(column Column, namespaces ...string) *float64 {
		values, known := figures[column]
		if !known {
			return nil
		}
		var total float64
		for _, namespace := range namespaces {
			total += values[namespace]
		}
		return &total
	}
	podNamespaces := m.Settings.PodNamespaces(tenant)
	return Row{
		Name: tenant, CallsPerSecond: sum(Calls, tenant), ErrorsPerSecond: sum(Errors, tenant), ColdStarts: sum(ColdStarts, tenant),
		Pods: sum(Pods, podNamespaces...), UnreadyPods: sum(Unready, podNamespaces...), QuotaPercent: sum(Quota, tenant),
	}
}

func (r Row) figure(column Column) *float64 {
	return [...]*float64{r.CallsPerSecond, r.ErrorsPerSecond, r.ColdStarts, r.Pods, r.UnreadyPods, r.QuotaPercent}[slices.Index(Columns, column)]
}

// rank breaks a tie by the other columns, and then by name.
func rank(rows []Row, order Column) {
	columns := append([]Column{order}, Columns...)
	slices.SortFunc(rows, func(a, b Row) int {
		for _, column := range columns {
			if x, y := a.figure(column), b.figure(column); x != nil && y != nil && *x != *y {
				return cmp.Compare(*y, *x)
			}
		}
		return cmp.Compare(a.Name, b.Name)
	})
}

// list makes one of the lists that the chart's ClusterRole for top allows.
func list[L any](ctx context.Context, m *Meter, resource string,
	call func(context.Context, metav1.ListOptions) (*L, error), options metav1.ListOptions,
) (*L, error) {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	result, err := call(ctx, options)
	if err != nil {
		return nil, m.Cluster.Explain(ctx, err, kube.Permission{Verb: "list", Resource: resource}, remote.Top(m.Settings.Name, ""))
	}
	return result, nil
}

// readPods counts the pods of functions and pools.
func (m *Meter) readPods(ctx context.Context) reading {
	pods, err := list(ctx, m, "pods", m.Cluster.Client.CoreV1().Pods("").List, cached(fission.LabelExecutorType))
	if err != nil {
		return failed(err, Pods, Unready)
	}
	all, unready := byNamespace{}, byNamespace{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		all[pod.Namespace]++
		if !remote.PodReady(pod) {
			unready[pod.Namespace]++
		}
	}
	return reading{figures: map[Column]byNamespace{Pods: all, Unready: unready}}
}

// readQuotas also returns the fullest resource of each namespace.
func (m *Meter) readQuotas(ctx context.Context) (reading, map[string]corev1.ResourceName) {
	quotas, err := list(ctx, m, "resourcequotas", m.Cluster.Client.CoreV1().ResourceQuotas("").List, cached(""))
	if err != nil {
		return failed(err, Quota), nil
	}
	percents, fullest := byNamespace{}, map[string]corev1.ResourceName{}
	for _, quota := range quotas.Items {
		for _, usage := range remote.Usages([]corev1.ResourceQuota{quota}) {
			if percent := 100 * usage.Share(); fullest[quota.Namespace] == "" || percent > percents[quota.Namespace] {
				percents[quota.Namespace], fullest[quota.Namespace] = percent, usage.Resource
			}
		}
	}
	return reading{figures: map[Column]byNamespace{Quota: percents}}, fullest
}
