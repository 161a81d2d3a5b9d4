package report

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
)

// queueMetrics gives work queues Kubernetes' usual metrics. The providers in
// component-base and controller-runtime register theirs globally.
type queueMetrics struct {
	depth, unfinished, longest *prometheus.GaugeVec
	adds, retries              *prometheus.CounterVec
	waited, worked             *prometheus.HistogramVec
}

// NewQueueMetrics registers the workqueue_* metrics.
func NewQueueMetrics(registerer prometheus.Registerer) workqueue.MetricsProvider {
	factory, byQueue := promauto.With(registerer), []string{"name"}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Subsystem: "workqueue", Name: name, Help: help}, byQueue)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Subsystem: "workqueue", Name: name, Help: help}, byQueue)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.001, 4, 10)
		return factory.NewHistogramVec(prometheus.HistogramOpts{Subsystem: "workqueue", Name: name, Help: help, Buckets: buckets}, byQueue)
	}
	return queueMetrics{
		depth:      gauge("depth", "Tasks that wait for a worker."),
		unfinished: gauge("unfinished_work_seconds", "Time spent so far on the running tasks."),
		longest:    gauge("longest_running_processor_seconds", "Time spent so far on the oldest running task."),
		adds:       counter("adds_total", "Tasks queued."),
		retries:    counter("retries_total", "Tasks queued after a delay."),
		waited:     histogram("queue_duration_seconds", "Time that a task waited for a worker."),
		worked:     histogram("work_duration_seconds", "Time that a task took."),
	}
}

func (q queueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	return q.depth.WithLabelValues(name)
}

func (q queueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return q.adds.WithLabelValues(name)
}

func (q queueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return q.waited.WithLabelValues(name)
}

func (q queueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return q.worked.WithLabelValues(name)
}

func (q queueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return q.unfinished.WithLabelValues(name)
}

func (q queueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return q.longest.WithLabelValues(name)
}

func (q queueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return q.retries.WithLabelValues(name)
}
