package scope_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestListWaitsForTheWholeInitialSet(t *testing.T) {
	f := newFixture(t, perNamespace)
	a, b := f.namespace("a", "one"), f.namespace("b", "one")
	informer := f.startObserver("")
	f.add(a)

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := f.client.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "not synced with "+f.registry.Address)
	assert.False(t, informer.HasSynced())

	f.stream.Send(scripted.Add, "", scripted.Namespace(b))
	keys, _ := f.synced().list(metav1.ListOptions{})
	assert.Equal(t, []string{a + "/one", b + "/one"}, keys)
}

func TestListOfNoNamespaceIsEmpty(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.namespace("not-given", "one")
		keys, version := f.list(metav1.ListOptions{})
		assert.Empty(t, keys)
		assert.NotEmpty(t, version)
	})
}

func TestListFailsWhileATenantIsForbidden(t *testing.T) {
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	a, forbidden := f.namespace("a", "one"), f.forbiddenNamespace("forbidden", "one")
	f.add(a, forbidden)

	_, err := f.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	assert.ErrorContains(t, err, forbidden)

	f.remove(forbidden)
	keys, _ := f.list(metav1.ListOptions{})
	assert.Equal(t, []string{a + "/one"}, keys)
}

func TestListOfAKindThatTheRoleLacksIsForbidden(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.add(f.namespace("a"), f.namespace("b"))
		_, err := f.client.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsForbidden(err), "%v", err)
	})
}

func TestRetryAfterIsObeyedAndPassedOn(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.add(f.namespace("a"))
		f.list(metav1.ListOptions{})
		var times []time.Time
		f.faults.set(func(req *http.Request, _ roundTripper) (*http.Response, error) {
			times = append(times, time.Now())
			response := answer(req, http.StatusTooManyRequests, "Too many requests, please try again later.")
			response.Header.Set("Retry-After", []string{"1", "30"}[min(len(times)-1, 1)])
			return response, nil
		})

		response := f.get("/api/v1/configmaps", "")
		defer response.Body.Close()
		assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
		assert.Equal(t, "30", response.Header.Get("Retry-After"))
		require.Len(t, times, 2)
		assert.GreaterOrEqual(t, times[1].Sub(times[0]), time.Second)
	})
}

func TestListRetriesOtherErrorsAndThenFails(t *testing.T) {
	cluster.SkipIfShort(t)
	f := newFixture(t, perNamespace).synced()
	a, b := f.namespace("a", "one"), f.namespace("b", "one")
	f.add(a, b)
	var failures atomic.Int32
	f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
		if strings.Contains(req.URL.Path, b) && failures.Add(-1) >= 0 {
			return answer(req, http.StatusServiceUnavailable, "the proxy is restarting"), nil
		}
		return send(req)
	})

	failures.Store(2)
	keys, _ := f.list(metav1.ListOptions{})
	assert.Equal(t, []string{a + "/one", b + "/one"}, keys)

	failures.Store(100)
	_, err := f.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsServiceUnavailable(err), "a partial list would be a wrong answer; got %v", err)
}

func TestFanOutIsBounded(t *testing.T) {
	const bound = 32
	f := newFixture(t, perNamespace).synced()
	f.grant("")
	for i := range bound - 1 {
		f.add(fmt.Sprint("absent-", i))
	}
	f.list(metav1.ListOptions{})

	var inFlight, over atomic.Int32
	release := make(chan struct{})
	f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
		if inFlight.Add(1) > bound {
			over.Add(1)
		}
		defer inFlight.Add(-1)
		<-release
		return send(req)
	})
	results := make(chan error)
	for range 3 {
		go func() {
			_, err := f.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
			results <- err
		}()
	}
	assert.Eventually(t, func() bool { return inFlight.Load() >= bound }, time.Minute, time.Millisecond)
	close(release)
	for range 3 {
		assert.NoError(t, <-results)
	}
	assert.Zero(t, over.Load())
}

func TestVersionIsGoodForOneWatchOfTheSameQuery(t *testing.T) {
	f := newFixture(t, perNamespace).synced()
	expired := func(options metav1.ListOptions) bool {
		w, err := f.client.CoreV1().ConfigMaps("").Watch(t.Context(), options)
		if err == nil {
			w.Stop()
		}
		return apierrors.IsResourceExpired(err)
	}
	_, version := f.list(metav1.ListOptions{})
	assert.True(t, expired(metav1.ListOptions{ResourceVersion: version, LabelSelector: "other"}))
	assert.False(t, expired(metav1.ListOptions{ResourceVersion: version}))
	assert.True(t, expired(metav1.ListOptions{ResourceVersion: version}))

	_, oldest := f.list(metav1.ListOptions{})
	for range 16 {
		_, version = f.list(metav1.ListOptions{})
	}
	assert.True(t, expired(metav1.ListOptions{ResourceVersion: oldest}), "polling must not pin every answer")
	assert.False(t, expired(metav1.ListOptions{ResourceVersion: version}))
}
