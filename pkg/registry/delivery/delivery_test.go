package delivery

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// The simulation in pkg/registry/lifecycle checks what is delivered. These tests are of the
// bounds on what that costs.

func newDispatcher() *Dispatcher {
	return New(Config{
		Components:       []Component{{Name: "router", Required: true}},
		AccessNamespaces: func(tenant, _ string) []string { return []string{tenant} },
		AckTimeout:       time.Minute, DepartedFor: time.Minute,
		OnChange: func(string) {}, OnFailure: func(_, _, _ string) {},
	}, timers.New(time.Unix(0, 0), 1))
}

func served(name string) Target {
	return Target{UID: UID(name), Action: Serve, Bound: []string{"router"}}
}

func connect(t *testing.T, d *Dispatcher, instance string, known ...Known) StreamID {
	t.Helper()
	id, err := d.Connect(Hello{Component: "router", Instance: instance}, known)
	require.NoError(t, err)
	return id
}

func acknowledgeAll(d *Dispatcher, id StreamID) {
	for events := d.Next(id).Events; len(events) > 0; events = d.Next(id).Events {
		for _, event := range events {
			d.Acknowledge(id, []Ack{{ID: event.ID}})
		}
	}
}

func unknownNames(prefix string, n int) []Known {
	known := make([]Known, n)
	for i := range known {
		known[i] = Known{Name: fmt.Sprint(prefix, i), UID: "old"}
	}
	return known
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestANamespaceThatAStreamHasCostsAFewBytes(t *testing.T) {
	const namespaces, streams = 500, 500
	d := newDispatcher()
	for i := range namespaces {
		d.Sync(fmt.Sprint(i), served(fmt.Sprint(i)))
	}
	before := liveHeap()
	for i := range streams {
		acknowledgeAll(d, connect(t, d, fmt.Sprint(i)))
	}
	each := (liveHeap() - before) / (namespaces * streams)
	t.Logf("%d bytes each", each)
	assert.Less(t, each, int64(28))
	assert.Equal(t, namespaces, d.Subscribers()[0].Namespaces)
}

func TestAStreamThatReadsNothingKeepsNothingOfTenantsThatCameAndWent(t *testing.T) {
	d := newDispatcher()
	id := connect(t, d, "stuck")
	d.Sync("stays", served("stays"))
	for i := range 20_000 {
		d.Sync(fmt.Sprint(i), served("uid"))
		d.Sync(fmt.Sprint(i), Target{})
	}
	assert.Len(t, d.entries, 1)
	assert.Less(t, len(d.streams[0].urgent.items), 3000)
	assert.Len(t, d.Next(id).Events, 1)
}

func TestUnknownNamesAreBoundedAndLockNoOtherStreamOut(t *testing.T) {
	d := newDispatcher()
	many := unknownNames("many-", MaxNamespaces)
	connect(t, d, "greedy", many...)
	connect(t, d, "the same names", many[:1000]...)
	connect(t, d, "a few of its own", unknownNames("few-", 10)...)
	_, err := d.Connect(Hello{Component: "router", Instance: "more"}, unknownNames("more-", 1000))
	assert.ErrorIs(t, err, ErrTooManyUnknown)
}

func TestANewTenantOvertakesTheRemovalOfUnknownNames(t *testing.T) {
	d := newDispatcher()
	known := unknownNames("unknown-", 1000)
	id := connect(t, d, "stale", known...)
	assert.Empty(t, d.Next(id).Events, "they may be newer than our view")
	for _, k := range known {
		d.Verify(k.Name, "", id)
	}
	assert.Len(t, d.Next(id).Events, routineWindow)

	d.Sync("new", served("new"))
	events := d.Next(id).Events
	require.Len(t, events, 1)
	assert.Equal(t, EventAdd, events[0].Type)
}

func TestManyDeparturesAreWaitedForInBoundedMemoryAndThenForgotten(t *testing.T) {
	d := newDispatcher()
	d.Sync("a", served("a"))
	for i := range 100 {
		id := connect(t, d, fmt.Sprint(i))
		acknowledgeAll(d, id)
		d.Disconnect(id)
	}
	assert.Len(t, d.entries[0].departed, maxDeparted)
	for i := range maxDeparted {
		connect(t, d, fmt.Sprint(i))
	}
	assert.True(t, d.Sync("a", served("a")).AwaitsLetGo, "those without a name have not returned")

	d.timers.Now = d.timers.Now.Add(time.Minute)
	for d.timers.FireNext() {
		d.Sync("a", served("a"))
	}
	assert.False(t, d.Sync("a", served("a")).AwaitsLetGo)
}

func TestARetryDoesNotWaitForOtherTenantsRetriesThatHang(t *testing.T) {
	d := newDispatcher()
	id := connect(t, d, "router")
	const failing = 200
	for i := range failing {
		d.Sync(fmt.Sprint(i), served(fmt.Sprint(i)))
	}
	for _, event := range d.Next(id).Events {
		d.Acknowledge(id, []Ack{{ID: event.ID, Error: "timed out"}})
	}
	d.timers.Now = d.timers.Now.Add(time.Minute)
	for fired := true; fired; {
		fired = d.timers.FireNext()
	}
	assert.Len(t, d.Next(id).Events, failing, "each is sent, though none is answered")
	assert.Empty(t, d.Next(id).Events)
}

func TestAnotherReplicaChangesOnlyTheNamesThatItLacks(t *testing.T) {
	d := newDispatcher()
	var known []Known
	for i := range 100 {
		d.Sync(fmt.Sprint(i), served(fmt.Sprint(i)))
	}
	for _, event := range d.Next(connect(t, d, "first")).Events {
		known = append(known, Known{Name: event.Namespace.Name, UID: event.Namespace.UID, Version: event.Namespace.Version})
	}
	changed := map[string]bool{}
	d.config.OnChange = func(name string) { changed[name] = true }

	known[1].Version = "outdated"
	connect(t, d, "second", known[1:]...)

	assert.Equal(t, map[string]bool{known[0].Name: true, known[1].Name: true}, changed)
}
