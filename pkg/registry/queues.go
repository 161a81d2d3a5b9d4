package registry

import (
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// deferrableShare gives deferrable tasks one turn in so many, so that a long
// burst of new tenants delays their conditions without stopping them.
const deferrableShare = 16

type taskQueue = workqueue.TypedInterface[lifecycle.Task]

// queues keeps background tasks apart, with their own workers: tenants that
// fail slowly, again and again, must not occupy those of new ones.
type queues struct {
	foreground, background taskQueue
}

func newQueues(metrics workqueue.MetricsProvider) queues {
	type config = workqueue.TypedQueueConfig[lifecycle.Task]
	order := &urgentFirst{urgent: workqueue.DefaultQueue[lifecycle.Task](), deferrable: workqueue.DefaultQueue[lifecycle.Task]()}
	return queues{
		foreground: workqueue.NewTypedWithConfig(config{Name: "foreground", MetricsProvider: metrics, Queue: order}),
		background: workqueue.NewTypedWithConfig(config{Name: "background", MetricsProvider: metrics}),
	}
}

func (q queues) add(task lifecycle.Task) {
	if task.Priority == lifecycle.Background {
		q.background.Add(task)
	} else {
		q.foreground.Add(task)
	}
}

func (q queues) shutDown() {
	q.foreground.ShutDown()
	q.background.ShutDown()
}

// urgentFirst is the order of the foreground queue.
type urgentFirst struct {
	urgent, deferrable workqueue.Queue[lifecycle.Task]
	// passedOver counts the urgent tasks that went ahead of a waiting deferrable one.
	passedOver int
}

func (*urgentFirst) Touch(lifecycle.Task) {}

func (q *urgentFirst) Len() int { return q.urgent.Len() + q.deferrable.Len() }

func (q *urgentFirst) Push(task lifecycle.Task) {
	if task.Priority == lifecycle.Urgent {
		q.urgent.Push(task)
	} else {
		q.deferrable.Push(task)
	}
}

func (q *urgentFirst) Pop() lifecycle.Task {
	if q.deferrable.Len() > 0 {
		if q.passedOver++; q.urgent.Len() == 0 || q.passedOver == deferrableShare {
			q.passedOver = 0
			return q.deferrable.Pop()
		}
	}
	return q.urgent.Pop()
}
