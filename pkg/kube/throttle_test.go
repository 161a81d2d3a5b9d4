package kube_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// smallPriorityLevel serves requests in turn, and takes half a second over each with a body.
type smallPriorityLevel struct{ seats chan struct{} }

func (s smallPriorityLevel) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	select {
	case s.seats <- struct{}{}:
		defer func() { <-s.seats }()
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	if len(body) > 0 {
		time.Sleep(500 * time.Millisecond)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(body)))}, nil
}

func TestALateLeaseSlowsTheWritesAndAllArrive(t *testing.T) {
	assert.Greater(t, firstRenewalInABurst(t, 0), 8*time.Second, "it waits behind what was already sent")
}

func TestABurstAfterAQuietTimeStartsSmall(t *testing.T) {
	assert.Less(t, firstRenewalInABurst(t, 20), 3*time.Second)
}

// firstRenewalInABurst also checks that the later renewals are in time, and that every write arrives.
func firstRenewalInABurst(t *testing.T, renewalsBefore int) (took time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server, throttle := smallPriorityLevel{make(chan struct{}, 10)}, kube.NewThrottle(2*time.Second, zap.NewNop())
		send := func(config *rest.Config, body string) {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://127.0.0.1/", strings.NewReader(body))
			assert.NoError(t, err)
			if response, err := config.WrapTransport(server).RoundTrip(request); assert.NoError(t, err) {
				defer response.Body.Close()
				echo, _ := io.ReadAll(response.Body)
				assert.Equal(t, body, string(echo))
			}
		}
		renew := func() time.Duration {
			time.Sleep(time.Second)
			began := time.Now()
			send(throttle.ForLease(&rest.Config{}), "")
			return time.Since(began)
		}
		for range renewalsBefore {
			renew()
		}
		var writes sync.WaitGroup
		for range 200 {
			writes.Go(func() {
				for range 10 {
					send(throttle.ForWork(&rest.Config{}), "object")
				}
			})
		}
		took = renew()
		for range 30 {
			assert.Less(t, renew(), 5*time.Second)
		}
		writes.Wait()
	})
	return took
}
