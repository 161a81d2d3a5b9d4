package scope_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

var (
	firstSeed = flag.Uint64("scope.seed", 1, "the first seed of the property test")
	seedCount = flag.Uint64("scope.seeds", 2, "how many seeds the property test tries in each setting")
)

const historySteps = 200

func TestInformerEndsEqualToTheTruth(t *testing.T) {
	cluster.SkipIfShort(t)
	seed := *firstSeed
	for range *seedCount {
		for _, m := range []mode{perNamespace, clusterWide} {
			for _, watchList := range []bool{false, true} {
				t.Run(fmt.Sprintf("seed %d %s WatchList=%t", seed, m.name, watchList), func(t *testing.T) {
					featuretesting.SetFeatureDuringTest(t, features.WatchListClient, watchList)
					expectNoLeak(t)
					newHistory(newFixture(t, m).synced(), seed).run()
				})
			}
		}
		seed++
	}
}

// expectNoLeak checks, after all later cleanups, that the test left no goroutine
// but those of client-go's shared connections.
func expectNoLeak(t *testing.T) {
	t.Helper()
	options := []goleak.Option{goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("golang.org/x/net/http2.(*ClientConn).readLoop")}
	t.Cleanup(func() {
		err := goleak.Find(options...)
		for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); {
			err = goleak.Find(options...)
		}
		require.NoError(t, err)
	})
}

// history is a random run of changes. It seldom waits for an ack, so that
// events, object changes and faults overlap.
type history struct {
	*fixture
	random     *rand.Rand
	namespaces []string
	given      map[string]bool
	unacked    []uint64
	observers  map[string]*observer // by label selector
}

func newHistory(f *fixture, seed uint64) *history {
	h := &history{fixture: f, random: rand.New(rand.NewPCG(seed, 0)), given: map[string]bool{}, observers: map[string]*observer{}}
	for _, short := range []string{"a", "b", "c", "d"} {
		h.namespaces = append(h.namespaces, f.namespace(short, "o0"))
	}
	return h
}

func (h *history) run() {
	h.toggle(h.namespaces[0])
	h.settle()
	h.observers[""] = h.observe("")
	for i := range historySteps {
		if i == historySteps/3 {
			h.observers["colour=red"] = h.startObserver("colour=red")
		}
		h.step()
		if (i+1)%(historySteps/2) == 0 {
			h.settle()
		}
	}
}

func (h *history) step() {
	namespace := h.namespaces[h.random.IntN(len(h.namespaces))]
	name := fmt.Sprint("o", h.random.IntN(4))
	switch n := h.random.IntN(100); {
	case n < 45:
		h.put(namespace, name, map[string]string{"colour": []string{"red", "blue"}[h.random.IntN(2)]})
	case n < 60:
		h.delete(namespace, name)
	case n < 65: // Made anew while no watch can see it.
		h.faults.set(unreachable)
		h.faults.cut()
		h.delete(namespace, name)
		h.put(namespace, name, nil)
		h.faults.set(compacted())
		h.awaitAcks(h.stream.Send(scripted.Resync, "", scripted.Namespace(namespace)))
		h.given[namespace] = true
	case n < 80:
		h.toggle(namespace)
	case n < 83 && h.given[namespace]:
		h.unacked = append(h.unacked, h.stream.Send(scripted.Resync, "", scripted.Namespace(namespace)))
	default:
		h.faults.set([]interceptor{healthy, healthy, compacted(), compacted(), slowAnswers, unreachable}[h.random.IntN(6)])
		if h.random.IntN(3) > 0 {
			h.faults.cut()
		}
	}
}

func slowAnswers(req *http.Request, send roundTripper) (*http.Response, error) {
	defer time.Sleep(30 * time.Millisecond)
	return send(req)
}

func (h *history) toggle(namespace string) {
	eventType := scripted.Add
	if h.given[namespace] {
		eventType = scripted.Remove
	}
	h.given[namespace] = !h.given[namespace]
	h.unacked = append(h.unacked, h.stream.Send(eventType, "", scripted.Namespace(namespace)))
}

// settle ends the faults, and waits until every informer shows the truth.
func (h *history) settle() {
	h.faults.set(healthy)
	h.awaitAcks(h.unacked...)
	h.unacked = nil
	for selector, o := range h.observers {
		truth := h.truth(selector)
		h.await("the informer of "+selector, func() error {
			var cached []string
			for _, item := range o.GetStore().List() {
				configMap, _ := item.(*corev1.ConfigMap)
				cached = append(cached, fingerprint(configMap))
			}
			return sameKeys(cached, truth)
		})
	}
}

func (h *history) awaitAcks(ids ...uint64) {
	for _, id := range ids {
		if text := h.stream.Ack(id); text != "" {
			require.Contains(h.t, text, "no route to the API server")
		}
	}
}

func (h *history) truth(selector string) []string {
	var truth []string
	for namespace, given := range h.given {
		if !given {
			continue
		}
		list, err := kube.Client.CoreV1().ConfigMaps(namespace).List(h.t.Context(), metav1.ListOptions{LabelSelector: selector})
		require.NoError(h.t, err)
		for _, item := range list.Items {
			truth = append(truth, fingerprint(&item))
		}
	}
	return truth
}

func fingerprint(c *corev1.ConfigMap) string {
	return fmt.Sprintf("%s/%s %s@%s %s", c.Namespace, c.Name, c.UID, c.ResourceVersion, c.Data["value"])
}
