package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Summary is the state of the whole registry in a few numbers.
type Summary struct {
	// Total counts all records, and Live those that are not REMOVED.
	Total, Live int
	// Phases and Sources leave out zero counts.
	Phases  map[Phase]int
	Sources map[Source]int
	// Components holds every configured one, sorted by name.
	Components []ComponentSummary
	// Held names, sorted, the namespaces whose removal awaits approval.
	Held []string
	// Warnings counts the warnings that stand, by code.
	Warnings map[Code]int
	// Parts names, sorted, the subscriber parts that records show.
	Parts []string
}

// ComponentSummary is a component and how many replicas of it are connected.
type ComponentSummary struct {
	Component
	Replicas int
}

// Subscriber is a copy of one stream's state. Its counts are of namespaces,
// once for each part.
type Subscriber struct {
	Hello
	Since                      time.Time
	Synced, Observer, TimedOut bool
	Held, Pending, Failed      int
}

// Summary returns the current totals.
func (m *Machine) Summary() Summary {
	summary := Summary{
		Phases:  nonZero(m.census.phases),
		Sources: nonZero(m.census.sources),
		Held:    slices.Sorted(maps.Keys(m.census.held)),
	}
	for _, n := range summary.Phases {
		summary.Total += n
	}
	summary.Live = summary.Total - summary.Phases[PhaseRemoved]
	for _, c := range m.components {
		summary.Components = append(summary.Components, ComponentSummary{Component: c.Component, Replicas: c.replicas})
	}
	for _, p := range m.parts {
		summary.Parts = append(summary.Parts, p.name)
	}
	return summary
}

// Connected names the components with a replica.
func (s Summary) Connected() []string {
	return s.componentNames(func(c ComponentSummary) bool { return c.Replicas > 0 })
}

// Missing names the required components without a replica.
func (s Summary) Missing() []string {
	return s.componentNames(func(c ComponentSummary) bool { return c.Required && c.Replicas == 0 })
}

func (s Summary) componentNames(matches func(ComponentSummary) bool) []string {
	var names []string
	for _, c := range s.Components {
		if matches(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func nonZero[K comparable](counts map[K]int) map[K]int {
	counts = maps.Clone(counts)
	maps.DeleteFunc(counts, func(_ K, n int) bool { return n == 0 })
	return counts
}

// Subscribers returns every stream, sorted by component and instance.
func (m *Machine) Subscribers() []Subscriber {
	subscribers := make([]Subscriber, 0, len(m.streams))
	for _, s := range m.streams {
		subscriber := Subscriber{Hello: s.hello, Since: s.since, Synced: s.synced, Observer: s.observer, TimedOut: s.timedOut}
		for _, f := range s.feeds {
			for _, h := range f.holdings {
				subscriber.Held += count(h.standing.holds)
				subscriber.Pending += count(h.queued != notDue || h.sent.id != 0)
				subscriber.Failed += count(h.standing.failed)
			}
		}
		subscribers = append(subscribers, subscriber)
	}
	slices.SortFunc(subscribers, func(a, b Subscriber) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Instance, b.Instance))
	})
	return subscribers
}
