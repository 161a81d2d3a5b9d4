package client

import (
	"context"
	"fmt"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	defaultConcurrency = 64
	stillRunning       = "an earlier call missed its deadline and has still not returned"
)

// part is one handler, with what it holds and has yet to do. Each has slots of
// its own, so that one part can wait for another.
type part struct {
	name        string
	handler     Handler
	concurrency int // as in Config
	held        map[string]*heldNamespace

	initialCalled bool // used only by the goroutine that reads streams
	synced        bool

	queues map[string]*queue // by namespace, while it has an event waiting or running
	// The queues that wait for a slot, oldest first. Those of failed namespaces
	// wait apart, so that they cannot hold up the healthy ones.
	readyHealthy, readyFailed []*queue
	// The tasks that have a slot, and how many of them are retries or slow.
	running, retries, slow int
}

// heldNamespace is one that a part has begun to add and not finished removing.
type heldNamespace struct {
	namespace Namespace // replaced whole, never changed
	version   string    // empty from the start of a call until it succeeds
	failure   string    // the last error, until a call succeeds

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

	hasSlot, retry, slow bool // as counted in the part
}

func newPart(name string, handler Handler, concurrency int) *part {
	if handler.Resync == nil {
		handler.Resync = handler.Add
	}
	return &part{name: name, handler: handler, concurrency: concurrency, held: map[string]*heldNamespace{}, queues: map[string]*queue{}}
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

func (p *part) markReady(q *queue) {
	if h := p.held[q.name]; h != nil && h.failure != "" {
		p.readyFailed = append(p.readyFailed, q)
	} else {
		p.readyHealthy = append(p.readyHealthy, q)
	}
}

// startReady starts waiting events while there are slots. Retries come last and
// get at most half of the slots. The caller holds the lock.
func (c *Client) startReady(ctx context.Context, p *part) {
	slots := p.concurrency
	if slots == 0 {
		slots = limit.Bound(defaultConcurrency, p.slow)
	}
	for p.running < slots && ctx.Err() == nil {
		var q *queue
		retry := len(p.readyHealthy) == 0
		switch {
		case !retry:
			q, p.readyHealthy = p.readyHealthy[0], p.readyHealthy[1:]
		case len(p.readyFailed) > 0 && p.retries < max(slots/2, 1):
			q, p.readyFailed = p.readyFailed[0], p.readyFailed[1:]
			p.retries++
		default:
			return
		}
		t := q.waiting[0]
		q.waiting, q.running = q.waiting[1:], true
		t.hasSlot, t.retry = true, retry
		p.running++
		c.goroutines.Go(func() {
			c.handle(ctx, q, t)
			c.advance(ctx, q, t)
		})
	}
}

// advance moves a queue on, once its running task has returned.
func (c *Client) advance(ctx context.Context, q *queue, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q.running, q.overdue = false, false
	if len(q.waiting) > 0 {
		t.part.markReady(q)
	} else {
		delete(t.part.queues, q.name)
	}
	t.releaseSlot()
	c.startReady(ctx, t.part)
}

// release lets other events, and Synced, go ahead of a task that is still running.
func (c *Client) release(ctx context.Context, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil { // Run may have returned.
		t.releaseSlot()
		c.markHandled(t)
		c.startReady(ctx, t.part)
	}
}

// releaseSlot may be repeated. The caller holds the lock.
func (t *task) releaseSlot() {
	if !t.hasSlot {
		return
	}
	t.hasSlot = false
	t.part.running--
	if t.retry {
		t.part.retries--
	}
	if t.slow {
		t.part.slow--
	}
}

func (c *Client) markSlow(ctx context.Context, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.hasSlot {
		t.slow = true
		t.part.slow++
		c.startReady(ctx, t.part)
	}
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
func (c *Client) dropWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.parts {
		p.readyHealthy, p.readyFailed = nil, nil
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
