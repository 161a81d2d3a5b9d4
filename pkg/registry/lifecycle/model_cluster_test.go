package lifecycle_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	selectorLabel = "managed"
	suspendLabel  = "suspended"
	teamLabel     = "team"
	staticName    = "static"
)

// modelCluster is the truth, with the log of changes that a watch replays.
type modelCluster struct {
	namespaces map[string]lifecycle.Namespace
	log        []lifecycle.Namespace
	// objects has, for each tenant with any object, its bound components.
	objects map[string][]string
	// surplus has the objects of ours that the config no longer wants.
	surplus map[string][]lifecycle.Surplus
	// owners has the group that a template's binding names. It comes from teamLabel.
	owners map[string]string
	made   int
}

func newModelCluster() *modelCluster {
	return &modelCluster{
		namespaces: map[string]lifecycle.Namespace{}, objects: map[string][]string{}, surplus: map[string][]lifecycle.Surplus{},
		owners: map[string]string{},
	}
}

var (
	surplusQuota   = lifecycle.Surplus{Object: "quota"}
	surplusBinding = lifecycle.Surplus{Object: "binding", Access: true}
)

func wanted(ns lifecycle.Namespace) bool { return ns.UID != "" && ns.Selected && !ns.Terminating }

func (c *modelCluster) get(name string) lifecycle.Namespace {
	ns := c.namespaces[name]
	ns.Name = name
	return ns
}

func (c *modelCluster) put(ns lifecycle.Namespace) {
	ns.Selected = ns.UID != "" && (ns.Name == staticName || ns.Labels[selectorLabel] == "true")
	ns.Suspended = ns.Name != staticName && ns.Labels[suspendLabel] == "true"
	c.namespaces[ns.Name] = ns
	c.log = append(c.log, ns)
}

// label creates the namespace if need be.
func (c *modelCluster) label(name, key, value string) {
	ns := c.get(name)
	if ns.UID == "" {
		c.made++
		ns.UID = lifecycle.UID(fmt.Sprint(name, c.made))
	}
	labels := map[string]string{}
	maps.Copy(labels, ns.Labels)
	if labels[key] = value; value == "" {
		delete(labels, key)
	}
	ns.Labels = labels
	c.put(ns)
}

func (c *modelCluster) terminate(name string) {
	if ns := c.get(name); ns.UID != "" {
		ns.Terminating = true
		c.put(ns)
	}
}

func (c *modelCluster) delete(name string) {
	c.put(lifecycle.Namespace{Name: name})
}

func (c *modelCluster) bind(name string, components ...string) {
	c.objects[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.objects[name], components))))
}

func (c *modelCluster) deleteObjects(name string) {
	delete(c.objects, name)
	delete(c.surplus, name)
	delete(c.owners, name)
}

// unwant makes one of a tenant's objects surplus.
func (c *modelCluster) unwant(name string, object lifecycle.Surplus) {
	if _, found := c.objects[name]; found && !slices.Contains(c.surplus[name], object) {
		c.surplus[name] = append(slices.Clone(c.surplus[name]), object)
	}
}

// eraseCondition is what a writer does that replaces the whole status.
func (c *modelCluster) eraseCondition(name string) {
	if ns := c.get(name); ns.UID != "" {
		ns.Condition, ns.OtherManager = lifecycle.Condition{}, "status-tool"
		c.put(ns)
	}
}

func (c *modelCluster) objectsOf(name string) lifecycle.Objects {
	bound, found := c.objects[name]
	return lifecycle.Objects{Any: found, Bound: bound}
}

func (c *modelCluster) inventory() map[string]lifecycle.Objects {
	inventory := map[string]lifecycle.Objects{}
	for name := range c.objects {
		inventory[name] = c.objectsOf(name)
	}
	return inventory
}

// at returns the namespaces as they were after so many changes.
func (c *modelCluster) at(changes int) map[string]lifecycle.Namespace {
	view := map[string]lifecycle.Namespace{}
	for _, ns := range c.log[:changes] {
		if view[ns.Name] = ns; ns.UID == "" {
			delete(view, ns.Name)
		}
	}
	return view
}
