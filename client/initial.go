package client

import (
	"maps"
	"slices"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// initialSets gathers, from one stream, the namespaces that [Handler.Initial] is
// given: what each part had, changed by the initial events.
type initialSets map[*part]map[string]Namespace

// newInitialSets covers the parts whose Initial is yet to be called. The caller
// holds the lock.
func (c *Client) newInitialSets() initialSets {
	sets := initialSets{}
	for _, p := range c.parts {
		if p.handler.Initial == nil || p.initialCalled {
			continue
		}
		sets[p] = make(map[string]Namespace, len(p.namespaces))
		for name, state := range p.namespaces {
			sets[p][name] = state.namespace
		}
	}
	return sets
}

// update applies a response, and calls Initial if that completes the sets.
func (sets initialSets) update(response *nsregistryv1.SubscribeResponse) {
	for p, set := range sets {
		for _, event := range response.GetEvents() {
			switch namespace := fromWire(event.GetNamespace()); {
			case event.GetPart() != p.name:
			case event.GetType() != nsregistryv1.EventType_EVENT_TYPE_REMOVE:
				set[namespace.Name] = namespace
			case set[namespace.Name].UID == namespace.UID:
				delete(set, namespace.Name)
			}
		}
		if response.GetSynced() {
			served := make([]Namespace, 0, len(set))
			for _, name := range slices.Sorted(maps.Keys(set)) {
				served = append(served, set[name].clone())
			}
			delete(sets, p)
			p.initialCalled = true
			p.handler.Initial(served)
		}
	}
}
