package lifecycle_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// slot is one namespace in one part.
type slot struct{ part, name string }

// modelClient follows the protocol as the client package does.
type modelClient struct {
	hello      delivery.Hello
	namespaces map[slot]delivery.Known
	// stuck clients read events and handle none.
	stuck bool
	// running has the calls that have begun. They outlive a stream.
	running []call

	link
}

// link is what a client has for the time of one stream.
type link struct {
	stream        delivery.StreamID
	woken, synced bool
	inbox         []delivery.Event
	outbox        []delivery.Ack
	// unanswered and acknowledged are what the machine has been told.
	unanswered   map[uint64]delivery.Event
	acknowledged map[slot]delivery.UID
}

type call struct {
	delivery.Event
	// orphaned is true once the stream that brought the event has ended.
	orphaned bool
}

func newModelClient(component string, replica int, parts ...string) *modelClient {
	hello := delivery.Hello{Component: component, Instance: fmt.Sprint(component, "-", replica), Parts: parts}
	hello.Sweeps = component == "executor" || component == "timer"
	return &modelClient{hello: hello, namespaces: map[slot]delivery.Known{}}
}

func slotOf(event delivery.Event) slot { return slot{event.Part, event.Namespace.Name} }

func (c *modelClient) connected() bool { return c.stream != 0 }

func (c *modelClient) hangUp() {
	c.link = link{}
	for i := range c.running {
		c.running[i].orphaned = true
	}
}

func (c *modelClient) parts() []string {
	if len(c.hello.Parts) == 0 {
		return []string{""}
	}
	return c.hello.Parts
}

func (c *modelClient) has(name string, uid delivery.UID) bool {
	return slices.ContainsFunc(c.parts(), func(part string) bool { return uid != "" && c.namespaces[slot{part, name}].UID == uid })
}

func (c *modelClient) known() []delivery.Known {
	return slices.SortedFunc(maps.Values(c.namespaces), func(a, b delivery.Known) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Part, b.Part))
	})
}

// start begins every call whose slot is free.
func (c *modelClient) start() {
	c.inbox = slices.DeleteFunc(c.inbox, func(event delivery.Event) bool {
		at := slotOf(event)
		if c.stuck || slices.ContainsFunc(c.running, func(other call) bool { return slotOf(other.Event) == at }) {
			return false
		}
		if event.Type == delivery.EventRemove && c.namespaces[at].UID != event.Namespace.UID {
			c.outbox = append(c.outbox, delivery.Ack{ID: event.ID})
			return true
		}
		c.namespaces[at] = delivery.Known{Part: at.part, Name: at.name, UID: event.Namespace.UID}
		c.running = append(c.running, call{Event: event})
		return true
	})
}

// finish ends the i-th running call, with an error unless failure is empty.
func (c *modelClient) finish(i int, failure string) {
	done := c.running[i]
	c.running = slices.Delete(c.running, i, i+1)
	at := slotOf(done.Event)
	switch {
	case failure != "":
	case done.Type == delivery.EventRemove:
		delete(c.namespaces, at)
	default:
		c.namespaces[at] = delivery.Known{Part: at.part, Name: at.name, UID: done.Namespace.UID, Version: done.Namespace.Version}
	}
	if !done.orphaned {
		c.outbox = append(c.outbox, delivery.Ack{ID: done.ID, Error: failure})
	}
}
