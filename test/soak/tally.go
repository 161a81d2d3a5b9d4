package main

import (
	"fmt"
	"sync"
	"time"
)

type findingKind string

const (
	wrongfulRemoval findingKind = "wrongful removals"
	lostData        findingKind = "deletions of data or of others' objects"
	keptAccess      findingKind = "bindings that outlived their cause"
	lostEvent       findingKind = "events lost"
	neverConverged  findingKind = "tenants that never converged"
	needlessEvent   findingKind = "events for unchanged tenants"
	crash           findingKind = "crashes"
)

// finding is one thing that went wrong.
type finding struct {
	kind   findingKind
	detail string
}

// tally is all that the soak has counted and measured.
type tally struct {
	// mu guards the three that a round changes from many goroutines.
	mu       sync.Mutex
	faults   map[faultKind]int
	changes  int
	findings map[findingKind][]string

	events    int
	failovers map[faultKind][]time.Duration
	exits     []time.Duration
	lives     []*life
}

func newTally() *tally {
	return &tally{faults: map[faultKind]int{}, findings: map[findingKind][]string{}, failovers: map[faultKind][]time.Duration{}}
}

func (t *tally) note(kind findingKind, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.findings[kind] = append(t.findings[kind], fmt.Sprintf(format, args...))
}

func (t *tally) countFault(kind faultKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults[kind]++
}

func (t *tally) countChange() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changes++
}

func (t *tally) faultCount() (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.faults {
		count += n
	}
	return count
}

// stuck reports whether a round failed to settle, which would spoil the next.
func (t *tally) stuck() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.findings[lostEvent])+len(t.findings[neverConverged])+len(t.findings[keptAccess]) > 0
}
