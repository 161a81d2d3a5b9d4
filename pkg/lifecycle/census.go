package lifecycle

// census keeps, as tenants change, the totals that would otherwise need a scan.
type census struct {
	phases  map[Phase]int
	sources map[Source]int
	served  int
	// inGrace holds the served tenants that the brake could hold.
	inGrace map[string]bool
	held    map[string]bool
}

// censusEntry is how a tenant was last counted.
type censusEntry struct {
	phase                 Phase
	source                Source
	served, inGrace, held bool
}

func newCensus() census {
	return census{phases: map[Phase]int{}, sources: map[Source]int{}, inGrace: map[string]bool{}, held: map[string]bool{}}
}

func (c *census) recount(t *tenant) {
	entry := censusEntry{
		phase:   t.phase,
		source:  t.source,
		served:  t.served(),
		inGrace: t.served() && t.step == stepGrace && !t.approved,
		held:    t.step == stepHeld,
	}
	if entry == t.counted {
		return
	}
	c.add(t.counted, -1)
	c.add(entry, 1)
	setMember(c.inGrace, t.name, entry.inGrace)
	setMember(c.held, t.name, entry.held)
	t.counted = entry
}

func (c *census) add(entry censusEntry, n int) {
	if entry.phase != noPhase {
		c.phases[entry.phase] += n
		c.sources[entry.source] += n
		c.served += n * count(entry.served)
	}
}

func setMember(set map[string]bool, name string, member bool) {
	if member {
		set[name] = true
	} else {
		delete(set, name)
	}
}
