package client

import (
	"context"
	"errors"
	"slices"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

const defaultConcurrency = 64

var errInterrupted = errors.New("the call was slow while another tenant waited, and will be repeated")

// lane is where a namespace waits for a slot. Earlier lanes go first, so that a
// namespace that is likely to hang does not delay one that is not.
type lane int

const (
	laneHealthy lane = iota
	laneFailedQuickly
	laneInterrupted
	laneFailedSlowly
	laneCount
)

func (l lane) isRetry() bool { return l == laneFailedQuickly || l == laneFailedSlowly }

func (p *part) markReady(q *queue) {
	to := laneHealthy
	switch state := p.namespaces[q.name]; {
	case state != nil && state.failure != "" && state.wasSlow:
		to = laneFailedSlowly
	case state != nil && state.failure != "":
		to = laneFailedQuickly
	case len(q.waiting) > 0 && q.waiting[0].interrupted:
		to = laneInterrupted
	}
	p.ready[to] = append(p.ready[to], q)
}

// takeReady returns the queue to start next, or nil. Retries get at most half of the slots.
func (p *part) takeReady(slots int) (q *queue, retry bool) {
	for from := range laneCount {
		if len(p.ready[from]) > 0 && (!from.isRetry() || p.retries < max(slots/2, 1)) {
			q, p.ready[from] = p.ready[from][0], p.ready[from][1:]
			return q, from.isRetry()
		}
	}
	return nil, false
}

// startReady starts waiting events while there are slots. The caller holds the lock.
func (c *Client) startReady(ctx context.Context, p *part) {
	slots := p.concurrency
	if slots == 0 {
		slots = limit.Bound(defaultConcurrency, p.slow)
	}
	for p.running < slots && ctx.Err() == nil {
		q, retry := p.takeReady(slots)
		if q == nil {
			return
		}
		c.startFirst(ctx, q, retry)
	}
	p.interruptIfStalled()
}

// startFirst gives a slot to a queue's first task. The caller holds the lock.
func (c *Client) startFirst(ctx context.Context, q *queue, retry bool) {
	t := q.waiting[0]
	q.waiting, q.running = q.waiting[1:], true
	callCtx, cancel := context.WithCancelCause(ctx)
	t.hasSlot, t.retry, t.cancel = true, retry, cancel

	p := t.part
	p.running++
	if retry {
		p.retries++
	}
	if p.concurrency > 0 {
		p.started = append(p.started, t)
	}
	c.goroutines.Go(func() {
		defer cancel(nil)
		c.handle(ctx, callCtx, q, t)
		c.advance(ctx, q, t)
	})
}

// interruptIfStalled frees slots for healthy namespaces when slow calls take all
// of a strict bound. The older half run on, so calls that are only slow still finish.
func (p *part) interruptIfStalled() {
	if p.concurrency == 0 || p.slow < p.concurrency {
		return
	}
	spared := max(p.concurrency/2, p.concurrency-len(p.ready[laneHealthy]))
	for _, t := range p.started[spared:] {
		t.cancel(errInterrupted)
	}
}

// requeue has an interrupted task's event handled again, unless its stream has ended.
func (c *Client) requeue(q *queue, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := t.part
	if state := p.namespaces[q.name]; state != nil {
		state.calling, state.wasSlow = false, true
	}
	if !t.subscription.dropped {
		again := &task{event: t.event, part: p, subscription: t.subscription, initial: t.initial, interrupted: true}
		q.waiting = slices.Insert(q.waiting, 0, again)
	}
	// Every other freed slot goes to the newest namespace, which then need not wait
	// until all the hanging ones before it have been tried.
	if healthy := p.ready[laneHealthy]; len(healthy) > 1 {
		if p.newestNext = !p.newestNext; p.newestNext {
			last := len(healthy) - 1
			p.ready[laneHealthy] = slices.Insert(healthy[:last], 0, healthy[last])
		}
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
	t.freeSlot()
	c.startReady(ctx, t.part)
}

// stepAside lets other events, and Synced, go ahead of a task that is still running.
func (c *Client) stepAside(ctx context.Context, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil { // Run may have returned.
		t.freeSlot()
		c.markHandled(t)
		c.startReady(ctx, t.part)
	}
}

// freeSlot may be repeated. The caller holds the lock.
func (t *task) freeSlot() {
	if !t.hasSlot {
		return
	}
	p := t.part
	t.hasSlot = false
	p.running--
	p.started = slices.DeleteFunc(p.started, func(other *task) bool { return other == t })
	if t.retry {
		p.retries--
	}
	if t.slow {
		p.slow--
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
