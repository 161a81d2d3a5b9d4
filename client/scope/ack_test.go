package scope_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// More objects than client-go reads ahead of its caller.
var several = []string{"o1", "o2", "o3", "o4", "o5"}

func TestAckWaitsForEveryOpenWatch(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a := scripted.Namespace(f.namespace("a", several...))
		quick, slow := f.watch(""), f.watch("")

		added := f.stream.Send(scripted.Add, "", a)
		f.next(quick, len(several))
		assert.False(t, f.stream.Acked(added))
		f.next(slow, len(several))
		require.Empty(t, f.stream.Ack(added))

		removed := f.stream.Send(scripted.Remove, "", a)
		assert.Equal(t, "DELETED "+a.GetName()+"/o1", f.next(quick, len(several))[0])
		assert.False(t, f.stream.Acked(removed))
		slow.Stop()
		require.Empty(t, f.stream.Ack(removed), "a closed watch is owed nothing")
	})
}

func TestUnreadWatchFailsTheAckAndKeepsEventsInOrder(t *testing.T) {
	cluster.SkipIfShort(t)
	for _, m := range []mode{perNamespace, clusterWide} {
		t.Run(m.name, func(t *testing.T) {
			f := newFixture(t, m, func(c *client.Config) { c.Timeout = time.Second }).synced()
			a := scripted.Namespace(f.namespace("a", several...))
			f.add(a.GetName())
			w := f.watch("")
			f.next(w, len(several))

			for range 2 {
				assert.Contains(t, f.do(scripted.Remove, a), "has stopped reading this watch")
			}
			assert.Contains(t, f.do(scripted.Resync, a), "has stopped reading this watch")
			events := f.next(w, 2*len(several))
			assert.Equal(t, []string{"DELETED " + a.GetName() + "/o5", "ADDED " + a.GetName() + "/o1"}, events[4:6])
		})
	}
}

func TestForbiddenTenantFailsAloneAndHeals(t *testing.T) {
	cluster.SkipIfShort(t)
	f := newFixture(t, perNamespace).synced()
	a, b, c := f.namespace("a", "one"), f.forbiddenNamespace("b", "one"), f.namespace("c", "one")
	f.add(a)
	store := f.observe("").GetStore()

	text := f.do(scripted.Add, scripted.Namespace(b))
	assert.Contains(t, text, `User "`+f.account.User()+`" cannot list resource "configmaps" in API group "" in the namespace "`+b+`"`)
	assert.Equal(t, text, f.do(scripted.Resync, scripted.Namespace(b)), "the same fault reads the same")
	f.add(c)
	f.awaitKeys(store, a+"/one", c+"/one")

	f.grant(b)
	require.Empty(t, f.do(scripted.Resync, scripted.Namespace(b)))
	f.awaitKeys(store, a+"/one", b+"/one", c+"/one")
}

func TestLostAccessKeepsTheObjectsAndTakesBackTheAck(t *testing.T) {
	cluster.SkipIfShort(t)
	f := newFixture(t, perNamespace).synced()
	a := f.namespace("a", "one")
	f.add(a)
	store := f.observe("").GetStore()

	f.revoke(a)
	f.faults.cut()
	assert.Equal(t, a, f.stream.Retraction().GetName())
	assert.Contains(t, f.do(scripted.Resync, scripted.Namespace(a)), `cannot list resource "configmaps"`)
	assert.Equal(t, []string{a + "/one"}, store.ListKeys())

	f.remove(a)
	f.awaitKeys(store)
}

func TestResyncNoticesLostAccessWhileTheWatchRunsOn(t *testing.T) {
	f := newFixture(t, perNamespace).synced()
	a := f.namespace("a")
	f.add(a)
	f.observe("")
	f.revoke(a)
	assert.Contains(t, f.do(scripted.Resync, scripted.Namespace(a)), `cannot list resource "configmaps"`)
}

func TestOutageFailsANewTenantAndHeals(t *testing.T) {
	cluster.SkipIfShort(t)
	inBothModes(t, func(t *testing.T, f *fixture) {
		a, b := f.namespace("a", "one"), f.namespace("b", "one")
		f.add(a)
		store := f.observe("").GetStore()

		f.faults.set(unreachable)
		f.faults.cut()
		assert.Contains(t, f.do(scripted.Add, scripted.Namespace(b)), "no route to the API server")
		assert.Equal(t, []string{a + "/one"}, store.ListKeys())

		f.faults.set(healthy)
		require.Empty(t, f.stream.Do(scripted.Resync, scripted.Namespace(b)), "on the same stream: an outage takes back no ack")
		f.awaitKeys(store, a+"/one", b+"/one")
	})
}

func TestAccessNamespaceMustBeAName(t *testing.T) {
	f := newFixture(t, perNamespace).synced()
	tenant := scripted.Namespace("a")
	tenant.AccessNamespaces = []string{""}
	assert.Contains(t, f.do(scripted.Add, tenant), "no namespace name")
}
