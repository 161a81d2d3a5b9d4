// Package e2e tests the real binary against a real control plane, one file per
// behaviour. Most tests share a cluster, on which each has an install of its own.
package e2e

import (
	"context"
	"flag"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var (
	sharedRig *rig.Rig
	// The cluster starts on first use, so that a run of one test is quick.
	startShared = sync.OnceValue(func() (err error) {
		sharedRig, err = rig.Start(context.Background(), cluster.Options{})
		return err
	})
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more run at once than there are cores. The
	// command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(min(3*runtime.GOMAXPROCS(0), 16))); err != nil {
		panic(err)
	}
	code := m.Run()
	if sharedRig != nil {
		sharedRig.Stop()
	}
	os.Exit(code)
}

// install makes the test parallel and gives it an install on the shared cluster.
func install(t *testing.T, options rig.Options) *rig.Install {
	t.Helper()
	t.Parallel()
	return shared(t).Install(t, options)
}

// shared returns the shared cluster, for a test that needs a second install.
func shared(t *testing.T) *rig.Rig {
	t.Helper()
	require.NoError(t, startShared())
	return sharedRig
}

// dedicated makes the test parallel and gives it a cluster of its own: for a
// Stock install, for hundreds of tenants, or to stop the API server.
func dedicated(t *testing.T, options cluster.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t, options)
}

// running is install with a registry and the required components connected.
func running(t *testing.T, options rig.Options) (*rig.Install, *rig.Registry, rig.Subscribers) {
	t.Helper()
	in := install(t, options)
	registry := in.Serve()
	subscribers := in.SubscribeAll()
	in.AwaitActive(in.Static)
	return in, registry, subscribers
}
