package registry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// queue is one class of work.
type queue struct {
	tasks   workqueue.TypedInterface[lifecycle.Task]
	order   *bothEnds
	workers int
	// spares is where the idle spare workers wait to be called.
	spares chan struct{}

	mu      sync.Mutex
	running map[lifecycle.Task]attempt
	// lastEnds holds when the latest tasks ended by themselves, oldest first: one for
	// every four workers. The spares' tasks do not count, since they free no worker.
	lastEnds []time.Time
}

type attempt struct {
	began  time.Time
	cancel context.CancelCauseFunc
}

func newQueue(name string, workers int, metrics workqueue.MetricsProvider) *queue {
	order := &bothEnds{}
	return &queue{
		tasks: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[lifecycle.Task]{Name: name, MetricsProvider: metrics, Queue: order}),
		order: order, workers: workers, spares: make(chan struct{}),
		running: map[lifecycle.Task]attempt{}, lastEnds: make([]time.Time, workers/4),
	}
}

// run reports whether the task ended by itself.
func (q *queue) run(ctx context.Context, task lifecycle.Task, do func(context.Context)) bool {
	ctx, stop := context.WithTimeout(ctx, taskTimeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	q.mu.Lock()
	q.running[task] = attempt{time.Now(), cancel}
	q.mu.Unlock()

	do(ctx)

	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, task)
	return ctx.Err() == nil
}

func (q *queue) noteEnd() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lastEnds = append(q.lastEnds[1:], time.Now())
}

// stalled returns the attempts that have kept others waiting for so long. It returns
// none while the queue is busy but moving, as in a burst.
func (q *queue) stalled(since time.Duration) (old []attempt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tasks.Len() == 0 || len(q.running) < q.workers || time.Since(q.lastEnds[0]) < since {
		return nil
	}
	for _, a := range q.running {
		if time.Since(a.began) >= since {
			old = append(old, a)
		}
	}
	return old
}

// interruptIfStalled lets the oldest attempt run for hangsAfter in any case. If that
// one finishes, the API server is only slow.
func (q *queue) interruptIfStalled(patience time.Duration) (interrupted bool) {
	old := q.stalled(patience)
	slices.SortFunc(old, func(a, b attempt) int { return a.began.Compare(b.began) })
	if len(old) > 0 && time.Since(old[0].began) < hangsAfter {
		old = old[1:]
	}
	for _, a := range old {
		a.cancel(errInterrupted)
	}
	return len(old) > 0
}

// callSpares calls one spare worker when the queue stalls, and one for each task that
// comes while it is stalled. A backlog is left alone, or it would use them all up.
func (q *queue) callSpares() {
	arrivals := q.order.arrivals.Swap(0)
	if len(q.stalled(slowAfter)) == 0 {
		q.order.arrivals.Add(min(arrivals, 1))
		return
	}
	for ; arrivals > 0; arrivals-- {
		select {
		case q.spares <- struct{}{}:
		default:
			q.order.arrivals.Add(1)
			return
		}
	}
}

// awaitNewcomer returns the newest task, once a spare worker is called.
func (q *queue) awaitNewcomer(ctx context.Context) (task lifecycle.Task, shutDown bool) {
	select {
	case <-q.spares:
		q.order.owedNewest.Add(1)
		return q.tasks.Get()
	case <-ctx.Done():
		return task, true
	}
}

// bothEnds hands out the oldest and the newest task in turn. A newcomer then
// need not wait out a backlog, and the backlog still drains.
type bothEnds struct {
	tasks  []lifecycle.Task
	newest bool

	arrivals   atomic.Int64 // tasks for which no spare worker has been called
	owedNewest atomic.Int64 // spare workers that have been called and have no task yet
}

func (*bothEnds) Touch(lifecycle.Task) {}

func (q *bothEnds) Len() int { return len(q.tasks) }

func (q *bothEnds) Push(task lifecycle.Task) {
	q.tasks = append(q.tasks, task)
	q.arrivals.Add(1)
}

func (q *bothEnds) Pop() (task lifecycle.Task) {
	if q.owedNewest.Load() > 0 {
		q.owedNewest.Add(-1)
		q.newest = true
	}
	if last := len(q.tasks) - 1; q.newest {
		task, q.tasks = q.tasks[last], q.tasks[:last]
	} else {
		task, q.tasks = q.tasks[0], q.tasks[1:]
	}
	q.newest = !q.newest
	return task
}
