package provision

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// view is the newest that we know of each object, from the watches and from
// the answers to our own requests, which the watches lag. An event that tells
// it something new is drift; the echo of a write does not.
type view struct {
	mu    sync.Mutex
	index index
	// ahead holds what an answer showed us and its watch has not yet.
	ahead map[Ref]*object
	// gone holds what an answer showed to be deleted and its watch has not yet.
	gone map[types.UID]*object
	// requests holds back the events of an object with a request in flight:
	// an echo can overtake the answer that identifies it.
	requests map[Ref]*inFlight

	// drifted collects tenants. It is nil until the first lists are in.
	drifted map[string]bool
	// wake has a value while drifted may be non-empty.
	wake chan struct{}
}

type inFlight struct {
	count  int
	events []event
}

type event struct {
	*object
	deleted bool
}

// answer is what a request showed of an object. It is zero if nothing.
type answer struct {
	found *object
	// absent is true if there is no object of that name.
	absent bool
}

func newView(r rules) *view {
	return &view{
		index:    newIndex(r),
		ahead:    map[Ref]*object{},
		gone:     map[types.UID]*object{},
		requests: map[Ref]*inFlight{},
		wake:     make(chan struct{}, 1),
	}
}

func (v *view) around(tenant string) objects {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.index.around(tenant)
}

func (v *view) snapshot() index {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.index.clone()
}

// observe takes in an event from a watch.
func (v *view) observe(e event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.absorb(e)
}

func (v *view) absorb(e event) {
	if request := v.requests[e.Ref]; request != nil {
		request.events = append(request.events, e)
		return
	}
	known := v.index.get(e.Ref)
	switch {
	case v.gone[e.uid] != nil:
		if e.deleted {
			delete(v.gone, e.uid)
		}
	case e.deleted:
		if known != nil && known.uid == e.uid {
			v.store(e.Ref, nil)
			v.noteDrift(known)
		}
	case v.ahead[e.Ref] == nil || e.version >= known.version:
		v.store(e.Ref, e.object)
		if known == nil || known.uid != e.uid || !known.matches(e.object) {
			v.noteDrift(known)
			v.noteDrift(e.object)
		}
	}
}

func (v *view) store(ref Ref, o *object) {
	v.index.set(ref, o)
	delete(v.ahead, ref)
}

// begin announces a request about an object. Each is followed by one end.
func (v *view) begin(ref Ref) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.requests[ref] == nil {
		v.requests[ref] = &inFlight{}
	}
	v.requests[ref].count++
}

// end records the answer, and then the events that came meanwhile.
func (v *view) end(ref Ref, a answer) {
	v.mu.Lock()
	defer v.mu.Unlock()
	known := v.index.get(ref)
	switch {
	case a.absent && known != nil:
		v.store(ref, nil)
		v.gone[known.uid] = known
	case a.found == nil || known != nil && known.version == a.found.version:
	case a.found.install == "" && !ref.Kind.watchedByName():
		// No watch would tell us when it changes.
		v.store(ref, nil)
	default:
		v.store(ref, a.found)
		v.ahead[ref] = a.found
		delete(v.gone, a.found.uid) // A finalizer has kept it.
	}

	request := v.requests[ref]
	if request.count--; request.count == 0 {
		delete(v.requests, ref)
		for _, e := range request.events {
			v.absorb(e)
		}
	}
}

// dropMissed forgets objects that came and went while their watch was down,
// and of which it will therefore never speak.
func (v *view) dropMissed(missed func(*object) bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, o := range slices.AppendSeq(slices.Collect(maps.Values(v.ahead)), maps.Values(v.gone)) {
		if missed(o) {
			v.absorb(event{object: o, deleted: true})
		}
	}
}

// noteDrift marks the tenants to whom a change of o matters.
func (v *view) noteDrift(o *object) {
	r := v.index.rules
	if v.drifted == nil || o == nil || !r.owns(o) && !o.Kind.watchedByName() {
		return
	}
	existing := v.index.around(o.Namespace)
	if r.owns(o) {
		v.drifted[o.tenant] = true
	}
	if existing.hasAnyOf(r.owner(o.Namespace)) {
		v.drifted[o.Namespace] = true
	}
	if r.sharesPodNamespace(o.Namespace) && slices.Contains(r.users(o.Ref, existing), config.DefaultTenant) {
		v.drifted[config.DefaultTenant] = true
	}
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

func (v *view) startNotingDrift() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.drifted == nil {
		v.drifted = map[string]bool{}
	}
}

func (v *view) takeDrifted() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	tenants := slices.Collect(maps.Keys(v.drifted))
	v.drifted = map[string]bool{}
	return tenants
}
