package lifecycle

import (
	"fmt"
	"slices"
	"strings"
)

type component struct {
	Component
	// index is its place in Machine.components, and stage its Stage's rank.
	index, stage int
	// replicas counts its streams that are not observers.
	replicas int
}

// missing reports whether the component is required and has no replica.
func (c *component) missing() bool { return c.Required && c.replicas == 0 }

// part is one subscriber part, across the replicas that have it.
type part struct {
	name      string
	component *component
	feeds     []*feed
	// retired is true once it has left Machine.parts.
	retired bool
}

// UnknownComponentError refuses a component that is not configured.
type UnknownComponentError struct {
	Name  string
	Known []string
}

func (e UnknownComponentError) Error() string {
	return fmt.Sprintf("component %q is not configured; the known components are %s", e.Name, strings.Join(e.Known, ", "))
}

// PartName is how records and metrics name a component's part.
func PartName(component, part string) string {
	if part == "" {
		return component
	}
	return component + "." + part
}

// newComponents also returns the number of stages, which is at least one.
func newComponents(configured []Component) ([]*component, int) {
	var stages []int
	var components []*component
	for _, c := range configured {
		stages = append(stages, c.Stage)
		components = append(components, &component{Component: c})
	}
	slices.Sort(stages)
	stages = slices.Compact(stages)
	slices.SortFunc(components, func(a, b *component) int { return strings.Compare(a.Name, b.Name) })
	for i, c := range components {
		c.index, c.stage = i, slices.Index(stages, c.Stage)
	}
	return components, max(len(stages), 1)
}

// CheckComponent returns an UnknownComponentError unless name is configured.
func (c Config) CheckComponent(name string) error {
	var known []string
	for _, component := range c.Components {
		if component.Name == name {
			return nil
		}
		known = append(known, component.Name)
	}
	slices.Sort(known)
	return UnknownComponentError{Name: name, Known: known}
}

func (m *Machine) component(name string) (*component, error) {
	for _, c := range m.components {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, m.config.CheckComponent(name)
}

// part returns a component's part, which it makes if there is none.
func (m *Machine) part(c *component, local string) *part {
	name := PartName(c.Name, local)
	at, found := slices.BinarySearchFunc(m.parts, name, func(p *part, name string) int {
		return strings.Compare(p.name, name)
	})
	if !found {
		m.parts = slices.Insert(m.parts, at, &part{name: name, component: c})
	}
	return m.parts[at]
}

// rebuildParts follows a change in the set of replicas.
func (m *Machine) rebuildParts() {
	for _, c := range m.components {
		if c.missing() {
			m.part(c, "")
		}
	}
	m.parts = slices.DeleteFunc(m.parts, func(p *part) bool {
		placeholder := p.component.missing() && p.name == p.component.Name
		p.retired = len(p.feeds) == 0 && !placeholder
		return p.retired
	})
	for _, t := range m.sorted {
		m.touch(t)
	}
}
