package provision

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// view is the newest that we know of each object, from the watches and from
// the answers to our own requests, which the watches lag. An event that tells
// it something new is drift; the echo of a write does not.
type view struct {
	mu    sync.Mutex
	index index
	// ahead holds the objects of which an answer showed more than their watch has yet.
	ahead map[Ref]*lag
	// requests holds back the events of an object with a request in flight:
	// an echo can overtake the answer that identifies it.
	requests map[Ref]*inFlight
	// unverified holds, by tenant, the objects to read before the view is trusted:
	// those whose write got no answer, and those of a namespace since recreated.
	unverified map[string]objects
	uids       map[string]lifecycle.UID

	contests contests

	// drifted collects tenants. It is nil until the first lists are in.
	drifted map[string]bool
	// wake has a value while drifted may be non-empty.
	wake chan struct{}
}

// lag is how far a watch is behind an answer.
type lag struct {
	// watched is what the watch last showed, and answered what the answer showed, or showed to be gone.
	watched, answered *object
	since             time.Time
}

type inFlight struct {
	count  int
	events []event
}

type event struct {
	*object
	deleted bool
}

// answer is what a request showed of an object.
type answer struct {
	// certain is false if it showed nothing, and found is nil if there is no such object.
	certain bool
	found   *object
}

func newView(r rules) *view {
	return &view{
		index:      newIndex(r),
		ahead:      map[Ref]*lag{},
		requests:   map[Ref]*inFlight{},
		unverified: map[string]objects{},
		uids:       map[string]lifecycle.UID{},
		contests:   contests{byTenant: map[string]map[Ref]*contest{}},
		wake:       make(chan struct{}, 1),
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

// hasOurs reports whether a watch covers any object of ours.
func (v *view) hasOurs(covers func(Ref) bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, existing := range v.index.byNamespace {
		if slices.ContainsFunc(existing, func(o *object) bool { return v.index.rules.owns(o) && !o.spent() && covers(o.Ref) }) {
			return true
		}
	}
	return false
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
	after := e.object
	if e.deleted {
		after = nil
	}
	if behind := v.ahead[e.Ref]; behind != nil {
		behind.watched = after
		same, gone := e.uid == behind.answered.uid, v.index.get(e.Ref) == nil
		if caughtUp := same && e.deleted || e.version >= behind.answered.version && (!same || !gone); !caughtUp {
			return
		}
	}
	v.follow(e.Ref, after)
}

// follow makes the view say what the watch says.
func (v *view) follow(ref Ref, after *object) {
	before := v.index.get(ref)
	v.index.set(ref, after)
	delete(v.ahead, ref)
	same := before != nil && after != nil && before.uid == after.uid && before.matches(after) && before.annotated == after.annotated
	if same || v.drifted == nil || before == nil && after == nil {
		return
	}
	v.noteDrift(before)
	v.noteDrift(after)
	var manager string
	if after != nil {
		manager = after.manager
	}
	// A standby sees the leader create objects, which is no contest.
	if o := cmp.Or(before, after); v.index.rules.owns(o) && (before != nil || manager != "") {
		v.contests.noteChange(o.Tenant, ref, manager)
	}
}

// listed forgets the answers that a watch's new list overrules. Their objects
// may have come and gone while it was down, or been lost in a restore of etcd.
func (v *view) listed(began time.Time, covers func(Ref) bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for ref, behind := range v.ahead {
		if behind.since.Before(began) && covers(ref) {
			v.follow(ref, behind.watched)
		}
	}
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
	if a.certain && known != a.found && (known == nil || a.found == nil || known.version != a.found.version) {
		behind := cmp.Or(v.ahead[ref], &lag{watched: known})
		behind.answered, behind.since = cmp.Or(a.found, known), time.Now()
		v.ahead[ref] = behind
		v.index.set(ref, a.found)
	}

	request := v.requests[ref]
	if request.count--; request.count == 0 {
		delete(v.requests, ref)
		for _, e := range request.events {
			v.absorb(e)
		}
	}
}

func (v *view) addUnverified(tenant string, o *object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unverified[tenant] = append(v.unverified[tenant], o)
}

func (v *view) takeUnverified(tenant string) objects {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer delete(v.unverified, tenant)
	return v.unverified[tenant]
}

// setUID notes the UID of a tenant's namespace, or forgets it if uid is empty.
func (v *view) setUID(tenant string, uid lifecycle.UID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	before, seen := v.uids[tenant]
	v.uids[tenant] = uid
	switch {
	case uid == "":
		delete(v.uids, tenant)
	case seen && before != uid:
		v.unverified[tenant] = append(v.unverified[tenant], v.index.around(tenant)...)
	default:
		return
	}
	// What Kubernetes deleted with the old namespace was no contest.
	v.contests.forget(tenant)
}

// noteDrift marks the tenants to whom a change of o matters.
func (v *view) noteDrift(o *object) {
	if o == nil {
		return
	}
	r, existing := v.index.rules, v.index.around(o.Namespace)
	if r.owns(o) {
		v.mark(o.Tenant)
	}
	if existing.hasAnyOf(r.owner(o.Namespace)) {
		v.mark(o.Namespace)
	}
	if r.sharesPodNamespace(o.Namespace) && slices.Contains(r.users(o.Ref, existing), config.DefaultTenant) {
		v.mark(config.DefaultTenant)
	}
}

// markDefaultIfPodsRunIn marks default when the namespace of its pods is a tenant no
// more. The key Secret there was that tenant's, and default needs other keys.
func (v *view) markDefaultIfPodsRunIn(namespace string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.drifted != nil && namespace != config.DefaultTenant && v.index.podNamespaces[namespace] {
		v.mark(config.DefaultTenant)
	}
}

// markAll marks every tenant, since a source has changed or a kind has arrived.
func (v *view) markAll() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.drifted != nil {
		for tenant := range v.index.tenants() {
			v.mark(tenant)
		}
		// A tenant whose first writes are in flight has read the old source, and has no object yet.
		for tenant := range v.uids {
			v.mark(tenant)
		}
	}
}

func (v *view) mark(tenant string) {
	v.drifted[tenant] = true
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
