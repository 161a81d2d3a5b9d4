package top

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// window is the least time over which a rate is taken.
const window = time.Second

var columnOf = map[string]Column{fission.MetricCalls: Calls, fission.MetricErrors: Errors, fission.MetricColdStarts: ColdStarts}

// sample is one pod's counters at one moment.
type sample struct {
	at       time.Time
	counters map[Column]byNamespace
}

// ratesSince takes a counter that fell for one that began anew, as after a restart.
func (s sample) ratesSince(before sample) map[Column]byNamespace {
	rates := map[Column]byNamespace{}
	for column, counters := range s.counters {
		rates[column] = byNamespace{}
		for namespace, count := range counters {
			if earlier := before.counters[column][namespace]; earlier <= count {
				count -= earlier
			}
			rates[column][namespace] = count / s.at.Sub(before.at).Seconds()
		}
	}
	return rates
}

func (m *Meter) readRouters(ctx context.Context) reading {
	var mu sync.Mutex
	earlier := m.routers
	m.routers = map[types.UID]sample{}
	return m.sumOverPods(ctx, fission.Router, []Column{Calls, Errors}, func(pod corev1.Pod) (_ map[Column]byNamespace, err error) {
		before, found := earlier[pod.UID]
		if !found {
			if before, err = m.scrape(ctx, pod); err != nil {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(before.at.Add(window))):
		}
		now, err := m.scrape(ctx, pod)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		m.routers[pod.UID] = now
		return now.ratesSince(before), nil
	})
}

func (m *Meter) readExecutors(ctx context.Context) reading {
	return m.sumOverPods(ctx, fission.Executor, []Column{ColdStarts}, func(pod corev1.Pod) (map[Column]byNamespace, error) {
		now, err := m.scrape(ctx, pod)
		return now.counters, err
	})
}

// sumOverPods reads each running pod of a component, since each counts only its own work.
func (m *Meter) sumOverPods(ctx context.Context, component string, columns []Column, read func(corev1.Pod) (map[Column]byNamespace, error)) reading {
	namespace := m.Settings.FissionNamespace
	found, err := list(ctx, m, "pods", m.Cluster.Client.CoreV1().Pods(namespace).List, cached(fission.LabelComponent+"="+component))
	if err != nil {
		return failed(err, columns...)
	}
	pods := slices.DeleteFunc(found.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	if len(pods) == 0 {
		return failed(fmt.Errorf("no %s is running in the namespace %q", component, namespace), columns...)
	}

	var reads sync.WaitGroup
	figures, errs := make([]map[Column]byNamespace, len(pods)), make([]error, len(pods))
	for i, pod := range pods {
		reads.Go(func() { figures[i], errs[i] = read(pod) })
	}
	reads.Wait()
	if !slices.Contains(errs, nil) {
		return failed(errs[0], columns...)
	}

	total := reading{figures: map[Column]byNamespace{}}
	for _, column := range columns {
		total.figures[column] = byNamespace{}
		for _, ofPod := range figures {
			for tenant, value := range ofPod[column] {
				total.figures[column][tenant] += value
			}
		}
	}
	for _, err := range errs {
		if err != nil {
			total.gaps = append(total.gaps, Gap{Columns: columns, Partial: true, Error: err.Error()})
		}
	}
	return total
}

func (m *Meter) scrape(ctx context.Context, pod corev1.Pod) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	s := sample{at: time.Now()}
	result := m.Cluster.Client.CoreV1().RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name+":"+fission.MetricsPort).
		SubResource("proxy").Suffix("metrics").SetHeader("Accept", "text/plain, application/json").MaxRetries(0).Do(ctx)
	page, _ := result.Raw() // Error has the same failure, in the API server's own words.
	err := result.Error()
	if kube.RefusedByRBAC(err) {
		return s, m.Cluster.Explain(ctx, err, kube.Permission{Verb: "get", Resource: "pods/proxy"}, remote.Top(m.Settings.Name, pod.Namespace))
	}
	if err == nil {
		s.counters, err = parseCounters(page)
	}
	if err != nil {
		return s, fmt.Errorf("cannot read the metrics of the pod %s: %w", pod.Name, err)
	}
	return s, nil
}

func parseCounters(page []byte) (map[Column]byNamespace, error) {
	// Nine lines in ten are of histograms, and parsing them would take most of the time.
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		if name, _, _ := bytes.Cut(line, []byte("{")); columnOf[string(name)] != "" {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	counters := map[Column]byNamespace{}
	for name, family := range families {
		values := byNamespace{}
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if label.GetName() == fission.MetricNamespace {
					values[label.GetValue()] += metric.GetUntyped().GetValue()
				}
			}
		}
		counters[columnOf[name]] = values
	}
	return counters, nil
}
