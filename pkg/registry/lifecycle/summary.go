package lifecycle

import (
	"maps"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// Summary is the state of the whole registry in a few numbers. Its maps leave out
// zero counts, and its lists are sorted.
type Summary struct {
	// Total counts all records, and Live those that are not REMOVED.
	Total, Live int
	Phases      map[Phase]int
	Sources     map[Source]int
	// Components has every configured one, and Parts the subscriber parts that records show.
	Components []delivery.ComponentSummary
	Parts      []string
	// Held names the namespaces with something that awaits approval, and HeldBy counts them.
	Held   []string
	HeldBy map[Code]int
	// Warned names the namespaces with a warning, and Warnings counts the warnings.
	Warned   []string
	Warnings map[Code]int
}

// totals keeps, as tenants change, what would otherwise need a scan.
type totals struct {
	phases                  map[Phase]int
	sources                 map[Source]int
	warnings                map[Code]int
	awaited, braked, losing int
	holdable, held, warned  map[string]bool
}

// counted is how a tenant was last added to the totals.
type counted struct {
	phase                                           Phase
	source                                          Source
	awaited, served, braked, losing, holdable, held bool
}

func newTotals() totals {
	return totals{
		phases: map[Phase]int{}, sources: map[Source]int{}, warnings: map[Code]int{},
		holdable: map[string]bool{}, held: map[string]bool{}, warned: map[string]bool{},
	}
}

func (m *Machine) recount(t *tenant) {
	now := counted{
		phase: phaseOf[t.state], source: t.source, awaited: t.awaited(),
		served: t.served(), braked: t.countedByBrake(), holdable: t.holdable(), held: t.held() != noLoss,
	}
	now.losing = now.braked && (now.holdable || now.held || t.pruned.Pending())
	if now == t.counted {
		return
	}
	if now.served && !t.counted.served && len(m.brake.gone) > 0 {
		m.brake.gone = m.brake.gone[1:]
	}
	m.totals.add(t.counted, -1)
	m.totals.add(now, 1)
	setMember(m.totals.holdable, t.name, now.holdable)
	setMember(m.totals.held, t.name, now.held)
	t.counted = now
}

func (s *totals) add(c counted, n int) {
	if c.phase != "" {
		s.phases[c.phase] += n
		s.sources[c.source] += n
		s.awaited += n * count(c.awaited)
		s.braked += n * count(c.braked)
		s.losing += n * count(c.losing)
	}
}

func setMember(set map[string]bool, name string, member bool) {
	if member {
		set[name] = true
	} else {
		delete(set, name)
	}
}

// Summary returns the current totals.
func (m *Machine) Summary() Summary {
	summary := Summary{
		Total: len(m.records), Live: len(m.records) - m.totals.phases[PhaseRemoved],
		Phases: nonZero(m.totals.phases), Sources: nonZero(m.totals.sources), Components: m.streams.Components(),
		Held: slices.Sorted(maps.Keys(m.totals.held)), HeldBy: map[Code]int{},
		Warned: slices.Sorted(maps.Keys(m.totals.warned)), Warnings: nonZero(m.totals.warnings),
	}
	for _, name := range summary.Held {
		summary.HeldBy[heldCodes[m.tenants[name].held()]]++
	}
	for _, part := range m.streams.AppendParts(nil, "") {
		summary.Parts = append(summary.Parts, part.Name)
	}
	return summary
}

// Connected names the components with a replica.
func (s Summary) Connected() []string {
	return s.componentNames(func(c delivery.ComponentSummary) bool { return c.Replicas > 0 })
}

// Missing names the required components without a replica.
func (s Summary) Missing() []string { return s.componentNames(delivery.ComponentSummary.Missing) }

func (s Summary) componentNames(matches func(delivery.ComponentSummary) bool) []string {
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
