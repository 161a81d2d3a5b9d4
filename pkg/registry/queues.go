package registry

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	// slowAfter is how long a task may keep a newcomer from a worker.
	slowAfter = time.Second
	// hangsAfter is how long a queue may stand still before its tasks count as hanging.
	// It is below the ten seconds that an admission webhook gets by default.
	hangsAfter = 8 * time.Second
	// spareWorkers are few, since their writes lengthen the queue of an API server that is slow.
	spareWorkers = 2
	// rememberSlow outlasts the longest wait before a retry.
	rememberSlow = 2 * time.Minute
	taskTimeout  = time.Minute
)

var errInterrupted = errors.New("the API server was slow to answer, so other tenants go first")

// queues shares the workers among tenants. Each class of work has a queue and
// workers of its own, so that none can starve another.
//
// Within a class, nothing tells a hanging tenant from a slow API server at first.
// So when slow tasks take all of a queue's workers they run on, and a spare worker
// takes each newcomer. Only if the queue stands still for hangsAfter are they
// cancelled, which frees their seats at the API server too. A healthy one may be
// among them, so each gets a second try before it waits its turn in the slow queue.
type queues struct {
	byPriority map[lifecycle.Priority]*queue
	secondTry  *queue
	slow       *queue
	all        []*queue
	// retryIn has the queue for each task, without its priority, that was slow last time.
	retryIn *cache.Expiring
	// lastHang is when tasks were last cancelled, or nil if a slow one has finished since.
	lastHang *atomic.Pointer[time.Time]
}

// perform carries out a task. It calls ended before it reports the outcome,
// since that may queue a retry, and not at all if the task was no longer needed.
type perform func(ctx context.Context, task lifecycle.Task, ended func())

func newQueues(metrics workqueue.MetricsProvider) queues {
	q := queues{retryIn: cache.NewExpiring(), lastHang: new(atomic.Pointer[time.Time])}
	add := func(name string, workers int) *queue {
		one := newQueue(name, workers, metrics)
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
	for _, one := range q.byPriority {
		for range spareWorkers {
			running.Go(func() { q.workAsSpare(ctx, one, do) })
		}
	}
	running.Go(func() { q.watchForStalls(ctx) })
}

func (q queues) watchForStalls(ctx context.Context) {
	wait.Until(func() {
		// Once some tasks have hung, those that stand still next are likely to hang too.
		patience := hangsAfter
		if at := q.lastHang.Load(); at != nil && time.Since(*at) < hangsAfter {
			patience = slowAfter
		}
		for _, one := range q.all {
			one.callSpares()
			if one != q.slow && one.interruptIfStalled(patience) {
				q.lastHang.Store(new(time.Now()))
			}
		}
	}, slowAfter/10, ctx.Done())
}

func (q queues) work(ctx context.Context, from *queue, do perform) {
	for {
		task, shutDown := from.tasks.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		if ended := q.runTask(ctx, from, task, do); ended {
			from.noteEnd()
		}
	}
}

func (q queues) workAsSpare(ctx context.Context, from *queue, do perform) {
	for {
		task, shutDown := from.awaitNewcomer(ctx)
		if shutDown || ctx.Err() != nil {
			return
		}
		q.runTask(ctx, from, task, do)
	}
}

// runTask reports whether the task ended by itself.
func (q queues) runTask(ctx context.Context, from *queue, task lifecycle.Task, do perform) bool {
	defer from.tasks.Done(task)
	return from.run(ctx, task, func(ctx context.Context) {
		began := time.Now()
		do(ctx, task, func() {
			if time.Since(began) >= slowAfter && ctx.Err() == nil && from != q.slow {
				q.lastHang.Store(nil)
			}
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
}

func (q queues) shutDown() {
	for _, one := range q.all {
		one.tasks.ShutDown()
	}
}
