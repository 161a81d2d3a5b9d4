package registry

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	// slowAfter is how long a task may keep others from a worker.
	slowAfter = time.Second
	// rememberSlow outlasts the longest wait before a retry.
	rememberSlow = 2 * time.Minute
	taskTimeout  = time.Minute
)

var errInterrupted = errors.New("the API server was slow to answer, so other tenants go first")

// queues shares the workers among tenants. Each class of work has a queue and
// workers of its own, so that none can starve another.
//
// Within a class, nothing tells a slow tenant from a healthy one before it is
// tried. So when slow tasks hold all of a queue's workers, they are cancelled,
// which frees their seats at the API server too. A healthy one may be among them,
// so each gets a second short try before it waits its turn in the slow queue.
type queues struct {
	byPriority map[lifecycle.Priority]*queue
	secondTry  *queue
	slow       *queue
	all        []*queue
	// retryIn holds the queue for each task, without its priority, that was slow last time.
	retryIn *cache.Expiring
}

// perform carries out a task. It calls ended before it reports the outcome,
// since that may queue a retry, and not at all if the task was no longer needed.
type perform func(ctx context.Context, task lifecycle.Task, ended func())

func newQueues(metrics workqueue.MetricsProvider) queues {
	q := queues{retryIn: cache.NewExpiring()}
	add := func(name string, workers int) *queue {
		config := workqueue.TypedQueueConfig[lifecycle.Task]{Name: name, MetricsProvider: metrics, Queue: &bothEnds{}}
		one := &queue{tasks: workqueue.NewTypedWithConfig(config), workers: workers, running: map[lifecycle.Task]attempt{}}
		one.lastEnds = make([]time.Time, workers/4)
		q.all = append(q.all, one)
		return one
	}
	q.byPriority = map[lifecycle.Priority]*queue{
		// A task writes about ten objects at once. More would only wait in the API
		// server's queues, which answer 429 when full.
		lifecycle.Urgent:  add("foreground", 16),
		lifecycle.Removal: add("removal", 8),
		// With few workers, a burst of new tenants is served first and told so later.
		lifecycle.Deferrable: add("condition", 4),
		lifecycle.Retry:      add("retry", 8),
		lifecycle.Background: add("background", 8),
	}
	q.secondTry, q.slow = add("second-try", 8), add("slow", 16)
	return q
}

func withoutPriority(task lifecycle.Task) lifecycle.Task {
	return lifecycle.Task{Kind: task.Kind, Name: task.Name}
}

func (q queues) add(task lifecycle.Task) {
	remembered, _ := q.retryIn.Get(withoutPriority(task))
	if to, slow := remembered.(*queue); slow && task.Priority == lifecycle.Retry {
		to.tasks.Add(task)
	} else {
		q.byPriority[task.Priority].tasks.Add(task)
	}
}

// start runs the workers, which return after shutDown.
func (q queues) start(ctx context.Context, running *sync.WaitGroup, do perform) {
	for _, one := range q.all {
		for range one.workers {
			running.Go(func() { q.work(ctx, one, do) })
		}
	}
	running.Go(func() {
		wait.Until(func() {
			for _, one := range q.byPriority {
				one.interruptIfStalled()
			}
			q.secondTry.interruptIfStalled()
		}, slowAfter/10, ctx.Done())
	})
}

func (q queues) work(ctx context.Context, from *queue, do perform) {
	for {
		task, shutDown := from.tasks.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		from.run(ctx, task, func(ctx context.Context) {
			began := time.Now()
			do(ctx, task, func() {
				switch {
				case time.Since(began) < slowAfter && ctx.Err() == nil:
					q.retryIn.Delete(withoutPriority(task))
				case from == q.secondTry || from == q.slow:
					q.retryIn.Set(withoutPriority(task), q.slow, rememberSlow)
				default:
					q.retryIn.Set(withoutPriority(task), q.secondTry, rememberSlow)
				}
			})
		})
		from.tasks.Done(task)
	}
}

func (q queues) shutDown() {
	for _, one := range q.all {
		one.tasks.ShutDown()
	}
}

// queue is one class of work.
type queue struct {
	tasks   workqueue.TypedInterface[lifecycle.Task]
	workers int

	mu      sync.Mutex
	running map[lifecycle.Task]attempt
	// lastEnds holds when the latest tasks ended by themselves, oldest first: one
	// for every four workers. If all did within slowAfter, the queue is moving.
	lastEnds []time.Time
}

type attempt struct {
	began  time.Time
	cancel context.CancelCauseFunc
}

func (q *queue) run(ctx context.Context, task lifecycle.Task, do func(context.Context)) {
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
	if ctx.Err() == nil {
		q.lastEnds = append(q.lastEnds[1:], time.Now())
	}
}

// interruptIfStalled leaves a queue alone that is busy but moving, as in a burst.
func (q *queue) interruptIfStalled() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tasks.Len() == 0 || len(q.running) < q.workers || time.Since(q.lastEnds[0]) < slowAfter {
		return
	}
	for _, a := range q.running {
		if time.Since(a.began) >= slowAfter {
			a.cancel(errInterrupted)
		}
	}
}

// bothEnds hands out the oldest and the newest task in turn. A newcomer then
// need not wait out a backlog, and the backlog still drains.
type bothEnds struct {
	tasks  []lifecycle.Task
	newest bool
}

func (*bothEnds) Touch(lifecycle.Task) {}

func (q *bothEnds) Len() int { return len(q.tasks) }

func (q *bothEnds) Push(task lifecycle.Task) { q.tasks = append(q.tasks, task) }

func (q *bothEnds) Pop() (task lifecycle.Task) {
	if last := len(q.tasks) - 1; q.newest {
		task, q.tasks = q.tasks[last], q.tasks[:last]
	} else {
		task, q.tasks = q.tasks[0], q.tasks[1:]
	}
	q.newest = !q.newest
	return task
}
