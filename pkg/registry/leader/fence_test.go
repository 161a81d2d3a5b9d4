package leader

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"
)

type countingTransport struct{ requests atomic.Int32 }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return &http.Response{Body: http.NoBody}, nil
}

// send starts a request and returns where its outcome will arrive.
func send(t *testing.T, transport http.RoundTripper, method string) <-chan error {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1/", nil)
	require.NoError(t, err)
	outcome := make(chan error, 1)
	go func() {
		response, err := transport.RoundTrip(request)
		if err == nil {
			err = response.Body.Close()
		}
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func TestWritesWaitWhileTheLastRenewalIsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		election, server := newElection("me", zap.NewNop()), &countingTransport{}
		transport := election.Fenced(&rest.Config{}).WrapTransport(server)
		election.renewed(time.Now().Add(time.Second))
		require.NoError(t, <-send(t, transport, http.MethodPost))

		time.Sleep(time.Second)
		require.NoError(t, <-send(t, transport, http.MethodGet))
		write := send(t, transport, http.MethodPatch)
		assert.EqualValues(t, 2, server.requests.Load())

		election.renewed(time.Now().Add(time.Second))
		require.NoError(t, <-write)
		assert.EqualValues(t, 3, server.requests.Load())
	})
}

func TestWaitingWritesAreNeverSentOnceDeposed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		election, server := newElection("me", zap.NewNop()), &countingTransport{}
		election.renewed(time.Now())
		write := send(t, election.Fenced(&rest.Config{}).WrapTransport(server), http.MethodDelete)

		election.observed("another")
		election.renewed(time.Now().Add(time.Hour))

		require.ErrorIs(t, <-write, errEnded)
		assert.Zero(t, server.requests.Load())
		assert.False(t, election.Leading())
		assert.ErrorIs(t, context.Cause(election.Context()), ErrDeposed)
	})
}

func TestAWriteThatPassedTheFenceBeforeAPauseIsNotSent(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err == nil && r.Method != http.MethodGet {
			writes.Add(1)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	election := newElection("me", zap.NewNop())
	client, err := rest.HTTPClientFor(election.Fenced(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}))
	require.NoError(t, err)
	do := func(ctx context.Context, method string) error {
		request, err := http.NewRequestWithContext(ctx, method, server.URL, strings.NewReader("body"))
		require.NoError(t, err)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	election.renewed(time.Now().Add(time.Hour))
	require.NoError(t, do(t.Context(), http.MethodPost))

	pause := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { election.renewed(time.Now()) }}
	assert.Error(t, do(httptrace.WithClientTrace(t.Context(), pause), http.MethodPost))

	assert.Eventually(t, func() bool { return do(t.Context(), http.MethodGet) == nil }, time.Minute, time.Millisecond, "reads go on")
	assert.EqualValues(t, 1, writes.Load())
}

func TestOnlyAFencedLeaderBelievesANoticeThatNamesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		election := newElection("me", zap.NewNop())
		election.Superseded("me")
		require.NoError(t, election.Context().Err(), "as a standby")

		election.renewed(time.Now().Add(time.Second))
		election.Superseded("me")
		require.NoError(t, election.Context().Err(), "with a fresh renewal")

		time.Sleep(time.Second)
		election.Superseded("another")
		require.NoError(t, election.Context().Err(), "under another name")

		election.Superseded("me")
		assert.ErrorIs(t, context.Cause(election.Context()), ErrDeposed)
	})
}

func TestIdentityNamesItsAddress(t *testing.T) {
	first, restarted := newIdentity("[fd00::1]:9090"), newIdentity("[fd00::1]:9090")
	assert.Equal(t, "[fd00::1]:9090", first.Address())
	assert.NotEqual(t, first, restarted)
	for _, foreign := range []Identity{"", "someone", "someone@", "someone@nowhere"} {
		assert.Empty(t, foreign.Address())
	}
}
