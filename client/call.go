package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// handle carries out one event and answers it, at the latest at its deadline. It
// returns when the handler does, so that calls for a namespace never overlap.
// The handler runs under callCtx, which also ends if the call is interrupted.
func (c *Client) handle(ctx, callCtx context.Context, q *queue, t *task) {
	callCtx, cancel := context.WithTimeout(callCtx, c.config.Timeout)
	defer cancel()
	defer time.AfterFunc(limit.SlowAfter, func() { c.markSlow(ctx, t) }).Stop()

	result := make(chan string, 1)
	go func() {
		failure := "the handler ended its goroutine without returning"
		defer func() {
			if value := recover(); value != nil {
				failure = errorText(fmt.Errorf("panic: %v", value))
				c.log.Error("handler panicked", "namespace", q.name, "part", t.part.name, "stack", string(debug.Stack()))
			}
			result <- failure
		}()
		// The text is taken here, where a panic in Error is caught too.
		failure = errorText(c.apply(callCtx, t, func() { c.stepAside(ctx, t) }))
	}()

	// The margin lets a handler that heeds its context say what it was waiting for.
	deadline := time.NewTimer(c.config.Timeout + min(c.config.Timeout, time.Second))
	defer deadline.Stop()
	select {
	case failure := <-result:
		if failure != "" && errors.Is(context.Cause(callCtx), errInterrupted) {
			c.requeue(q, t)
		} else {
			c.finish(ctx, t, failure)
		}
	case <-deadline.C:
		c.markOverdue(q)
		c.finish(ctx, t, fmt.Sprintf("the handler did not return within %s", c.config.Timeout))
		select {
		case <-result:
		case <-ctx.Done():
		}
	}
}

// apply makes the calls that an event needs, given what the part has. That may
// differ from what the registry believes, if a call ran across a reconnect.
// It calls beforeSweep once the handler has done its share of a removal.
func (c *Client) apply(ctx context.Context, t *task, beforeSweep func()) error {
	p, wanted := t.part, fromWire(t.event.GetNamespace())
	present, has := c.presentIn(p, wanted.Name)
	same := has && present.UID == wanted.UID

	switch t.event.GetType() {
	case nsregistryv1.EventType_EVENT_TYPE_REMOVE:
		if same {
			if err := c.remove(ctx, p, present); err != nil {
				return err
			}
		}
		beforeSweep()
		return c.sweepRemoved(ctx, t, wanted)
	case nsregistryv1.EventType_EVENT_TYPE_ADD, nsregistryv1.EventType_EVENT_TYPE_RESYNC:
		if same {
			return c.call(ctx, p, p.handler.Resync, wanted)
		}
		if has {
			if err := c.remove(ctx, p, present); err != nil {
				return fmt.Errorf("remove the earlier namespace of this name: %w", err)
			}
		}
		return c.call(ctx, p, p.handler.Add, wanted)
	default:
		return fmt.Errorf("unknown event type %s: upgrade this component's nsregistry client", t.event.GetType())
	}
}

func (c *Client) presentIn(p *part, name string) (Namespace, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := p.namespaces[name]; state != nil {
		return state.namespace, true
	}
	return Namespace{}, false
}

// call runs one function of a handler, during which the part has the namespace, with no version.
func (c *Client) call(ctx context.Context, p *part, fn func(context.Context, Namespace) error, namespace Namespace) error {
	state := &namespaceState{namespace: namespace, calling: true}
	c.mu.Lock()
	if before := p.namespaces[namespace.Name]; before != nil {
		state.failure = before.failure
	}
	p.namespaces[namespace.Name] = state
	sweep := c.sweeps[namespace.Name]
	c.mu.Unlock()

	// Another part's sweep would delete what this call makes.
	if sweep != nil {
		sweep.cancel()
		if err := sweep.wait(ctx); err != nil {
			return err
		}
	}
	if fn == nil {
		return nil
	}
	return fn(ctx, namespace.clone())
}

func (c *Client) remove(ctx context.Context, p *part, namespace Namespace) error {
	if err := c.call(ctx, p, p.handler.Remove, namespace); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(p.namespaces, namespace.Name)
	return nil
}

// finish records an event's outcome and answers it.
func (c *Client) finish(ctx context.Context, t *task, failure string) {
	if ctx.Err() != nil {
		return // Our own shutdown is no failure of the tenant's.
	}
	p, namespace := t.part, t.event.GetNamespace()
	if failure != "" {
		c.log.Warn("handler failed; the registry will retry",
			"namespace", namespace.GetName(), "part", p.name, "event", t.event.GetType().String(), "error", failure)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	state := p.namespaces[namespace.GetName()]
	if state == nil || !state.calling {
		c.answer(t, failure)
		return
	}
	state.calling, state.failure, state.wasSlow = false, cmp.Or(failure, state.retractedFor), t.slow
	c.answer(t, state.failure)
	switch {
	case state.failure != "":
	case state.retracted:
		c.subscription.retract(p.retraction(state))
	default:
		state.version = namespace.GetVersion()
	}
}
