package client

import (
	"cmp"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Recheck asks for a Resync of a namespace, for a part that suspects it has
// stopped serving the tenant. The registry shows that call's error on the tenant
// and retries it. Recheck does not block, and does nothing if the namespace is
// unknown to the part or has already failed.
func (c *Client) Recheck(part, name string) { c.Retract(part, name, nil) }

// Retract is [Client.Recheck] for a part that knows it has stopped serving a
// tenant: the tenant fails with cause until a Resync succeeds. If a call for the
// namespace is running, it fails with cause when it returns.
func (c *Client) Retract(part, name string, cause error) {
	failure := errorText(cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.part(part)
	if p == nil || p.namespaces[name] == nil {
		return
	}
	switch state := p.namespaces[name]; {
	case state.calling:
		state.retracted, state.retractedFor = true, cmp.Or(failure, state.retractedFor)
	case state.version != "" || (state.failure == "" && failure != ""):
		state.version, state.failure = "", failure
		c.subscription.retract(p.retraction(state))
	}
}

func (p *part) retraction(state *namespaceState) *nsregistryv1.Retraction {
	return &nsregistryv1.Retraction{Part: p.name, Name: state.namespace.Name, Uid: state.namespace.UID, Error: state.failure}
}

// retract queues a retraction. If the stream has ended, the next one's inventory
// says the same. The caller holds the client's lock.
func (s *subscription) retract(retraction *nsregistryv1.Retraction) {
	if s.ctx.Err() == nil {
		s.retractions = append(s.retractions, retraction)
		signal(s.hasOutput)
	}
}
