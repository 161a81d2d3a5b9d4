package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NSREGISTRY_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

type handlerFunc = func(context.Context, client.Namespace) error

func configFor(registry *scripted.Registry) client.Config {
	return client.Config{Component: "router", Address: registry.Address, Insecure: true, Logger: slog.New(slog.DiscardHandler)}
}

// start runs a client of one part until the test ends, and accepts its stream.
func start(t *testing.T, handler client.Handler, adjust ...func(*client.Config)) (*client.Client, *scripted.Registry, *scripted.Stream) {
	t.Helper()
	registry := scripted.New(t)
	config := configFor(registry)
	for _, fn := range adjust {
		fn(&config)
	}
	c, err := client.New(config)
	require.NoError(t, err)
	require.NoError(t, c.Handle("", handler))
	run(t, c)
	return c, registry, registry.Accept()
}

// run runs a client until stop is called or the test ends.
func run(t *testing.T, c *client.Client) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- c.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-result)
	})
	t.Cleanup(stop)
	return stop
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 2*time.Millisecond, what)
}

func awaitSynced(t *testing.T, c *client.Client) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, c.WaitSynced(ctx))
}

// recorder notes each call as it starts, like "add a uid-a". A call for a
// namespace named "slow..." then waits for unblock.
type recorder struct {
	mu        sync.Mutex
	calls     []string
	unblocked chan struct{}
	unblock   func()
}

func newRecorder() *recorder {
	r := &recorder{unblocked: make(chan struct{})}
	r.unblock = sync.OnceFunc(func() { close(r.unblocked) })
	return r
}

func (r *recorder) handler() client.Handler {
	return client.Handler{Add: r.call("add"), Resync: r.call("resync"), Remove: r.call("remove")}
}

func (r *recorder) call(op string) handlerFunc {
	return func(ctx context.Context, namespace client.Namespace) error {
		r.mu.Lock()
		r.calls = append(r.calls, fmt.Sprint(op, " ", namespace.Name, " ", namespace.UID))
		r.mu.Unlock()
		if !strings.HasPrefix(namespace.Name, "slow") {
			return nil
		}
		select {
		case <-r.unblocked:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *recorder) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func (r *recorder) awaitCalls(t *testing.T, count int) {
	t.Helper()
	eventually(t, "calls to start", func() bool { return len(r.seen()) >= count })
}

// inventory returns a stream's known versions, by "part/name".
func inventory(stream *scripted.Stream) map[string]string {
	versions := map[string]string{}
	for _, known := range stream.Known {
		versions[known.GetPart()+"/"+known.GetName()] = known.GetVersion()
	}
	return versions
}
