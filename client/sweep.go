package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// HandleSweep registers, before [Client.Run], the function that deletes what the
// component leaves behind in a removed tenant. Package sweep has one for Fission.
//
// The registry then sends a removal for every tenant that is leaving or suspended,
// even one that this instance never had, such as after a restart. sweep is called
// once no part has the namespace, within the deadline of the last Remove, and
// its error fails the removal. It is not called for a namespace that is being
// deleted, and does not count toward [Config.Concurrency] or delay [Client.Ready].
func (c *Client) HandleSweep(sweep func(context.Context, Namespace) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.started:
		return errors.New("nsregistry: the client is already running: register the sweep before Run")
	case c.sweep != nil:
		return errors.New("nsregistry: the client already has a sweep")
	}
	c.sweep = sweep
	return nil
}

type runningSweep struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *runningSweep) wait(ctx context.Context) error {
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for a sweep of this namespace: %w", ctx.Err())
	}
}

// sweepRemoved sweeps after a REMOVE, unless a part still has the namespace. The
// registry names access namespaces only if there is something to sweep.
func (c *Client) sweepRemoved(ctx context.Context, t *task, tenant Namespace) error {
	if c.sweep == nil || len(tenant.AccessNamespaces) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Without the stream we would not hear that the tenant is served again.
	defer context.AfterFunc(t.subscription.ctx, cancel)()

	sweep := &runningSweep{cancel: cancel, done: make(chan struct{})}
	for {
		other, inUse := c.claimSweep(tenant.Name, sweep)
		if inUse {
			return nil
		}
		if other == nil {
			break
		}
		if err := other.wait(ctx); err != nil {
			return err
		}
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sweeps, tenant.Name)
		close(sweep.done)
	}()

	// Only then can the sweep tell which other tenants share a namespace.
	select {
	case <-c.synced:
	case <-ctx.Done():
		return fmt.Errorf("wait for the initial namespaces before the sweep: %w", ctx.Err())
	}
	return c.sweep(ctx, tenant.clone())
}

// claimSweep records sweep as the namespace's running one, unless the namespace
// is in use or has another.
func (c *Client) claimSweep(name string, sweep *runningSweep) (other *runningSweep, inUse bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.parts, func(p *part) bool { return p.namespaces[name] != nil }) {
		return nil, true
	}
	if other = c.sweeps[name]; other == nil {
		c.sweeps[name] = sweep
	}
	return other, false
}
