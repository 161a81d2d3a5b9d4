package client

import (
	"context"
	"fmt"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const stillRunning = "an earlier call missed its deadline and has still not returned"

// part is one handler, with its namespaces and what it has yet to do. Each has slots of
// its own, so that one part can wait for another.
type part struct {
	name        string
	handler     Handler
	concurrency int // as in Config
	namespaces  map[string]*namespaceState

	initialCalled bool // used only by the goroutine that reads streams
	synced        bool

	queues map[string]*queue   // by namespace, while it has an event waiting or running
	ready  [laneCount][]*queue // the queues that wait for a slot, oldest first
	// The tasks that have a slot, and how many of them are retries or slow.
	running, retries, slow int
	// started has those tasks, oldest first, if concurrency is set.
	started []*task
	// newestNext says which end of the healthy lane gets the next interrupted call's slot.
	newestNext bool
}

// namespaceState is that of a namespace which a part has begun to add and not finished removing.
type namespaceState struct {
	namespace Namespace // replaced whole, never changed
	version   string    // empty from the start of a call until it succeeds
	failure   string    // the last error, until a call succeeds
	wasSlow   bool      // the last call ran for limit.SlowAfter or more

	calling      bool   // a call has started and is not yet answered
	retracted    bool   // Retract was called during it
	retractedFor string // with this error, if any
}

// queue keeps one namespace's events in order.
type queue struct {
	name    string
	waiting []*task
	running bool
	overdue bool // the running call has missed its deadline
}

// task is an event on its way to an ack.
type task struct {
	event        *nsregistryv1.Event
	part         *part
	subscription *subscription
	initial      bool // Synced waits for it
	interrupted  bool // an earlier call for this event was interrupted

	hasSlot, retry, slow bool // as counted in the part
	// cancel ends the context of its running call.
	cancel context.CancelCauseFunc
}

func newPart(name string, handler Handler, concurrency int) *part {
	if handler.Resync == nil {
		handler.Resync = handler.Add
	}
	return &part{name: name, handler: handler, concurrency: concurrency, namespaces: map[string]*namespaceState{}, queues: map[string]*queue{}}
}

// dispatch queues a batch of events. It never waits for a handler.
func (c *Client) dispatch(ctx context.Context, s *subscription, response *nsregistryv1.SubscribeResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range response.GetEvents() {
		if p := c.part(event.GetPart()); p != nil {
			c.enqueue(&task{event: event, part: p, subscription: s, initial: !s.synced})
		} else {
			s.ack(event.GetId(), errorText(fmt.Errorf("this instance has no part %q", event.GetPart())))
		}
	}
	s.synced = s.synced || response.GetSynced()
	for _, p := range c.parts {
		c.startReady(ctx, p)
		c.checkSynced(p, s)
	}
}

func (c *Client) enqueue(t *task) {
	p, name := t.part, t.event.GetNamespace().GetName()
	if t.initial {
		t.subscription.initial[p]++
	}
	q := p.queues[name]
	if q == nil {
		q = &queue{name: name}
		p.queues[name] = q
		p.markReady(q)
	}
	if q.overdue {
		c.answer(t, stillRunning)
		return
	}
	q.waiting = append(q.waiting, t)
}

// markOverdue fails the events that wait behind a stuck call.
func (c *Client) markOverdue(q *queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q.overdue = true
	for _, t := range q.waiting {
		c.answer(t, stillRunning)
	}
	q.waiting = nil
}

// dropWaiting forgets the events that have not started, when their stream ends.
// The next stream repeats those that still matter.
func (c *Client) dropWaiting(s *subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.dropped = true
	for _, p := range c.parts {
		p.ready = [laneCount][]*queue{}
		for name, q := range p.queues {
			q.waiting = nil
			if !q.running {
				delete(p.queues, name)
			}
		}
	}
}

// answer acks a task. The caller holds the lock.
func (c *Client) answer(t *task, failure string) {
	t.subscription.ack(t.event.GetId(), failure)
	c.markHandled(t)
}

// markHandled stops Synced waiting for a task. The caller holds the lock.
func (c *Client) markHandled(t *task) {
	if t.initial {
		t.initial = false
		t.subscription.initial[t.part]--
		c.checkSynced(t.part, t.subscription)
	}
}

// checkSynced announces a part's first sync, if s has just completed it. A stream
// that dropped one of its initial events never does. The caller holds the lock.
func (c *Client) checkSynced(p *part, s *subscription) {
	if p.synced || !s.synced || s.initial[p] > 0 {
		return
	}
	p.synced = true
	c.goroutines.Go(func() {
		if p.handler.Synced != nil {
			p.handler.Synced()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.unsynced--; c.unsynced == 0 {
			close(c.synced)
		}
	})
}
