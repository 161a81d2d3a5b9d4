package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// Component is a kind of subscriber.
type Component struct {
	Name string
	// Required components must acknowledge a namespace before it is ACTIVE.
	Required bool
	// Lower stages get a new namespace first and lose it last.
	Stage int
}

// ComponentSummary is a component and how many replicas of it are connected.
type ComponentSummary struct {
	Component
	Replicas int
}

type component struct {
	ComponentSummary
	// index is its position in Dispatcher.components, and stage the rank of its Stage.
	index, stage int
	sweepers     int
	// sweeperLeft is pending while removals wait for a successor to one that swept.
	sweeperLeft *timers.Timer
}

// part is one subscriber part, across the replicas that have it.
type part struct {
	name      string
	component *component
	receivers []*receiver
}

// UnknownComponentError refuses a component that is not configured.
type UnknownComponentError struct {
	Name  string
	Known []string
}

func (e UnknownComponentError) Error() string {
	return fmt.Sprintf("component %q is not configured; the known components are %s", e.Name, strings.Join(e.Known, ", "))
}

// CheckComponent returns an UnknownComponentError unless name is configured.
func CheckComponent(configured []Component, name string) error {
	var known []string
	for _, c := range configured {
		if c.Name == name {
			return nil
		}
		known = append(known, c.Name)
	}
	slices.Sort(known)
	return UnknownComponentError{Name: name, Known: known}
}

// PartName is how records and metrics name a component's part.
func PartName(component, part string) string {
	if part == "" {
		return component
	}
	return component + "." + part
}

// Missing reports whether the component is required and has no replica.
func (c ComponentSummary) Missing() bool { return c.Required && c.Replicas == 0 }

// Components returns every configured component, sorted by name.
func (d *Dispatcher) Components() []ComponentSummary {
	var summaries []ComponentSummary
	for _, c := range d.components {
		summaries = append(summaries, c.ComponentSummary)
	}
	return summaries
}

// newComponents also returns the number of stages, which is at least one.
func newComponents(configured []Component) ([]*component, int) {
	var stages []int
	var components []*component
	for _, c := range configured {
		stages = append(stages, c.Stage)
		components = append(components, &component{ComponentSummary: ComponentSummary{Component: c}})
	}
	slices.Sort(stages)
	stages = slices.Compact(stages)
	slices.SortFunc(components, func(a, b *component) int { return strings.Compare(a.Name, b.Name) })
	for i, c := range components {
		c.index, c.stage = i, slices.Index(stages, c.Stage)
	}
	return components, max(len(stages), 1)
}

// part returns a component's part, which it makes if there is none.
func (d *Dispatcher) part(c *component, local string) *part {
	name := PartName(c.Name, local)
	at, found := slices.BinarySearchFunc(d.parts, name, func(p *part, name string) int { return strings.Compare(p.name, name) })
	if !found {
		d.parts = slices.Insert(d.parts, at, &part{name: name, component: c})
	}
	return d.parts[at]
}

// refreshParts keeps the parts that have a replica, and an empty one for each
// missing component, so that records show what they wait for.
func (d *Dispatcher) refreshParts() {
	for _, c := range d.components {
		if c.Missing() {
			d.part(c, "")
		}
	}
	d.parts = slices.DeleteFunc(d.parts, func(p *part) bool {
		return len(p.receivers) == 0 && (!p.component.Missing() || p.name != p.component.Name)
	})
}
