package lifecycle_test

import (
	"maps"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// connect opens a stream, which replaces one that the client has.
func (w *world) connect(c *modelClient) {
	c.hangUp()
	known := c.known()
	id, err := w.machine.Streams(w.now).Connect(c.hello, known)
	if err != nil {
		w.broken("one path", "%v", err)
	}
	c.link = link{stream: id, unanswered: map[uint64]delivery.Event{}, acknowledged: map[slot]lifecycle.UID{}}
	for _, k := range known {
		if k.Version != "" {
			c.acknowledged[slot{k.Part, k.Name}] = k.UID
		}
	}
	maps.DeleteFunc(w.departed, func(d departure, _ time.Time) bool { return d.instance == c.hello.Instance })
	w.react()
}

func (w *world) disconnect(c *modelClient) {
	if !c.connected() {
		return
	}
	w.witnessDeparture(c)
	w.machine.Streams(w.now).Disconnect(c.stream)
	c.hangUp()
	w.react()
}

// goodbye stops a client cleanly, and leaves a new pod in its place.
func (w *world) goodbye(c *modelClient) {
	w.machine.Streams(w.now).Goodbye(c.stream)
	w.replacePod(c)
	w.react()
}

func (w *world) replacePod(c *modelClient) {
	w.pods++
	*c = *newModelClient(c.hello.Component, 1+w.pods, c.hello.Parts...)
}

// retract takes back a client's ack, unless a call for the namespace is under way.
func (w *world) retract(c *modelClient, name, failure string) {
	at := slot{c.parts()[0], name}
	known := c.namespaces[at]
	if !c.connected() || known.Version == "" {
		return
	}
	w.flushAcks(c)
	known.Version = ""
	c.namespaces[at] = known
	delete(c.acknowledged, at)
	w.failureReported[name] = w.failureReported[name] || failure != ""
	w.machine.Streams(w.now).Retract(c.stream, []delivery.Retraction{{Part: at.part, Name: name, UID: known.UID, Error: failure}})
	w.react()
}

func (w *world) pull(c *modelClient) {
	c.woken = false
	batch := w.machine.Streams(w.now).Next(c.stream)
	for _, event := range batch.Events {
		what := event.Type.String()
		if event.Type == delivery.EventRemove && len(event.Namespace.AccessNamespaces) > 0 {
			what += " and sweep"
		}
		w.note("%s gets %s of %s %s", c.hello.Instance, what, event.Namespace.UID, event.Part)
		w.checkEvent(c, event)
		// Each new stream that sweeps does so for the suspended tenants.
		w.events += count(!c.hello.Sweeps || w.records[event.Namespace.Name].Phase != lifecycle.PhaseSuspended)
		c.unanswered[event.ID] = event
		if event.Type == delivery.EventRemove {
			delete(c.acknowledged, slotOf(event))
		}
	}
	if batch.Synced && c.synced {
		w.broken("one path", "%s is told twice that it is synced", c.hello.Instance)
	}
	c.inbox, c.synced = append(c.inbox, batch.Events...), c.synced || batch.Synced
	w.react()
}

func (w *world) flushAcks(c *modelClient) {
	for _, ack := range c.outbox {
		event := c.unanswered[ack.ID]
		delete(c.unanswered, ack.ID)
		delete(c.acknowledged, slotOf(event))
		switch {
		case ack.Error != "":
			w.note("%s fails %s of %s %s", c.hello.Instance, event.Type, event.Namespace.UID, event.Part)
			w.failureReported[event.Namespace.Name] = true
		case event.Type != delivery.EventRemove:
			c.acknowledged[slotOf(event)] = event.Namespace.UID
		case c.hello.Component == "executor":
			w.swept[event.Namespace.UID] = true
		}
	}
	w.machine.Streams(w.now).Acknowledge(c.stream, c.outbox)
	c.outbox = nil
	w.react()
}

// serve lets a client do all that it can, and reports whether that was anything.
func (w *world) serve(c *modelClient, failure string) bool {
	worked := c.woken
	if c.woken {
		w.pull(c)
	}
	for c.start(); len(c.running) > 0; c.start() {
		c.finish(0, failure)
	}
	if len(c.outbox) > 0 {
		w.flushAcks(c)
		worked = true
	}
	return worked
}
