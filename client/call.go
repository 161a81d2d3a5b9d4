package client

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// handle carries out one event and answers it, at the latest at its deadline. It
// returns when the handler does, so that calls for a namespace never overlap.
func (c *Client) handle(ctx context.Context, p *part, l *lane, t task) {
	callCtx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	result := make(chan error, 1)
	go func() {
		err := errors.New("the handler ended its goroutine without returning")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v", value)
				c.log.Error("handler panicked", "namespace", l.name, "part", p.name, "stack", string(debug.Stack()))
			}
			result <- err
		}()
		// The text is taken here, where a panic in Error is caught too.
		if err = c.apply(callCtx, p, t.event); err != nil {
			err = errors.New(err.Error())
		}
	}()

	// The margin lets a handler that heeds its context say what it was waiting for.
	deadline := time.NewTimer(c.config.Timeout + min(c.config.Timeout, time.Second))
	defer deadline.Stop()
	select {
	case err := <-result:
		c.finish(ctx, p, t, err)
	case <-deadline.C:
		c.markOverdue(p, l)
		c.finish(ctx, p, t, fmt.Errorf("the handler did not return within %s", c.config.Timeout))
		select {
		case <-result: //nolint:errcheck // The call has already been answered as failed.
		case <-ctx.Done():
		}
	}
}

// apply makes the calls that an event needs, given what the part holds. That may
// differ from what the registry believes, if a call ran across a reconnect.
func (c *Client) apply(ctx context.Context, p *part, event *nsregistryv1.Event) error {
	wire := event.GetNamespace()
	wanted := Namespace{Name: wire.GetName(), UID: wire.GetUid(), Labels: wire.GetLabels(), AccessNamespaces: wire.GetAccessNamespaces()}
	held, holds := c.heldBy(p, wanted.Name)
	same := holds && held.UID == wanted.UID

	switch event.GetType() {
	case nsregistryv1.EventType_EVENT_TYPE_REMOVE:
		if !same {
			return nil
		}
		return c.remove(ctx, p, held)
	case nsregistryv1.EventType_EVENT_TYPE_ADD, nsregistryv1.EventType_EVENT_TYPE_RESYNC:
		if same {
			return c.call(ctx, p, p.handler.Resync, wanted)
		}
		if holds {
			if err := c.remove(ctx, p, held); err != nil {
				return fmt.Errorf("remove the earlier namespace of this name: %w", err)
			}
		}
		return c.call(ctx, p, p.handler.Add, wanted)
	default:
		return fmt.Errorf("unknown event type %s: upgrade this component's nsregistry client", event.GetType())
	}
}

func (c *Client) heldBy(p *part, name string) (Namespace, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := p.held[name]; h != nil {
		return h.namespace, true
	}
	return Namespace{}, false
}

// call runs one function of a handler, with the namespace held and its version clear.
func (c *Client) call(ctx context.Context, p *part, fn func(context.Context, Namespace) error, namespace Namespace) error {
	c.mu.Lock()
	p.held[namespace.Name] = &holding{namespace: namespace}
	c.mu.Unlock()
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
	delete(p.held, namespace.Name)
	return nil
}

// finish records an event's outcome and answers it.
func (c *Client) finish(ctx context.Context, p *part, t task, err error) {
	if ctx.Err() != nil {
		return // Our own shutdown is no failure of the tenant's.
	}
	namespace := t.event.GetNamespace()
	if err != nil {
		c.log.Warn("handler failed; the registry will retry",
			"namespace", namespace.GetName(), "part", p.name, "event", t.event.GetType().String(), "error", errorText(err))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if h := p.held[namespace.GetName()]; h != nil && err == nil && t.event.GetType() != nsregistryv1.EventType_EVENT_TYPE_REMOVE {
		if h.doubted {
			signal(c.recheck)
		} else {
			h.version = namespace.GetVersion()
		}
	}
	c.answer(p, t, err)
}

// markOverdue fails the events that wait behind a stuck call.
func (c *Client) markOverdue(p *part, l *lane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.overdue = true
	for _, t := range l.waiting {
		c.answer(p, t, errStillRunning)
	}
	l.waiting = nil
}
