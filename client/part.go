package client

import (
	"context"
	"errors"
	"fmt"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

var errStillRunning = errors.New("an earlier call missed its deadline and has still not returned")

// part is one handler, with what it holds and has yet to do. Each has workers of
// its own, so that one part can wait for another.
type part struct {
	name    string
	handler Handler
	held    map[string]*holding
	lanes   map[string]*lane // by namespace, while it has an event waiting or running
	ready   []*lane          // the lanes that are not running, oldest first
	workers int
	synced  bool
}

// holding is a namespace that a part has begun to add and not finished removing.
type holding struct {
	namespace Namespace // replaced whole, never changed
	version   string    // empty from the start of a call until it succeeds
	doubted   bool      // Recheck was called since the last call started
}

// lane keeps one namespace's events in order.
type lane struct {
	name    string
	waiting []task
	running bool
	overdue bool // the running call has missed its deadline
}

// task is an event and where its answer goes.
type task struct {
	event   *nsregistryv1.Event
	session *session
	initial bool
}

func newPart(name string, handler Handler) *part {
	if handler.Resync == nil {
		handler.Resync = handler.Add
	}
	return &part{name: name, handler: handler, held: map[string]*holding{}, lanes: map[string]*lane{}}
}

func (p *part) dropWaiting() {
	p.ready = nil
	for name, l := range p.lanes {
		l.waiting = nil
		if !l.running {
			delete(p.lanes, name)
		}
	}
}

// dispatch queues a batch of events. It never waits for a handler.
func (c *Client) dispatch(ctx context.Context, s *session, response *nsregistryv1.SubscribeResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range response.GetEvents() {
		p := c.part(event.GetPart())
		if p == nil {
			s.ack(event.GetId(), fmt.Errorf("this instance has no part %q", event.GetPart()))
			continue
		}
		c.enqueue(ctx, p, task{event: event, session: s, initial: !s.received})
	}
	if response.GetSynced() {
		s.received = true
		for _, p := range c.parts {
			c.noteSynced(p, s)
		}
	}
}

func (c *Client) enqueue(ctx context.Context, p *part, t task) {
	if t.initial {
		t.session.initial[p]++
	}
	name := t.event.GetNamespace().GetName()
	l := p.lanes[name]
	if l == nil {
		l = &lane{name: name}
		p.lanes[name] = l
		p.ready = append(p.ready, l)
		if p.workers < c.config.Concurrency {
			p.workers++
			c.workers.Go(func() { c.work(ctx, p) })
		}
	}
	if l.overdue {
		c.answer(p, t, errStillRunning)
		return
	}
	l.waiting = append(l.waiting, t)
}

// work handles events until none is ready, so an idle client has no workers.
func (c *Client) work(ctx context.Context, p *part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(p.ready) > 0 && ctx.Err() == nil {
		l := p.ready[0]
		t := l.waiting[0]
		p.ready, l.waiting, l.running = p.ready[1:], l.waiting[1:], true

		c.mu.Unlock()
		c.handle(ctx, p, l, t)
		c.mu.Lock()

		l.running, l.overdue = false, false
		if len(l.waiting) > 0 {
			p.ready = append(p.ready, l)
		} else {
			delete(p.lanes, l.name)
		}
	}
	p.workers--
}

// answer acks a task. The caller holds the lock.
func (c *Client) answer(p *part, t task, err error) {
	t.session.ack(t.event.GetId(), err)
	if t.initial {
		t.session.initial[p]--
		c.noteSynced(p, t.session)
	}
}

// noteSynced announces a part's first sync, if s has just completed it. A session
// that dropped one of its initial events never does. The caller holds the lock.
func (c *Client) noteSynced(p *part, s *session) {
	if p.synced || !s.received || s.initial[p] > 0 {
		return
	}
	p.synced = true
	c.workers.Go(func() {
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
